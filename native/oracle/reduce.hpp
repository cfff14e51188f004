// Reduces floats across ranks as if with infinite precision, and rounds once.
//
// A result is carried as two doubles and a bound on what they lost. Where that bound leaves the rounding in
// doubt, the element is handed back, to be settled in rational arithmetic.
#pragma once

#include "oracle/elements.hpp"

namespace dk::oracle {

enum class Operator { sum, prod, max, min };

struct Reduction {
    std::vector<const void*> inputs;
    Element type;         // Of the inputs and the result.
    Precision precision;  // May be less than the type holds.
    Operator op;
    void* result;
    // May be null. How far from the result an honest one may lie, which takes the inputs in any order and
    // rounds to `precision` after each step.
    double* limits;
};

// Returns the elements in doubt.
std::vector<size_t> reduce(const Reduction& reduction, size_t count, size_t threads);

}  // namespace dk::oracle
