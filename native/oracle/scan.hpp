// The comparison loop: |actual - expected| <= atol + rtol * |expected| + limit, and both finite.
#pragma once

#include "oracle/elements.hpp"

namespace dk::oracle {

constexpr size_t kListed = 10;

enum Mark : uint8_t { kPassed, kMismatch, kNonFinite };

struct Comparison {
    Values actual, expected;
    double atol, rtol;
    const double* limits;   // May be null.
    uint8_t* marks;         // May be null.
    bool allow_non_finite;  // Where both sides agree.
};

struct Scan {
    size_t mismatches = 0, non_finite = 0;
    double largest_error = 0;  // Of all finite pairs, passing ones too.
    size_t largest_at = 0;
    std::vector<size_t> first, first_non_finite;
};

Scan scan(const Comparison& comparison, size_t count, size_t threads);

}  // namespace dk::oracle
