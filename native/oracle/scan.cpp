#include "oracle/scan.hpp"

namespace dk::oracle {
namespace {

// float64 cannot tell neighbouring 64-bit integers apart, so they are subtracted first.
template <class T>
DK_LOOP void integer_distances(const Comparison& job, size_t start, size_t count, double* __restrict out) {
    const T* actual = static_cast<const T*>(job.actual.data) + start;
    const T* expected = static_cast<const T*>(job.expected.data) + start;
    for (size_t i = 0; i < count; ++i) {
        const uint64_t difference = static_cast<uint64_t>(actual[i]) - static_cast<uint64_t>(expected[i]);
        out[i] = static_cast<double>(actual[i] > expected[i] ? difference : -difference);
    }
}

struct Block {
    alignas(64) double actual[kBlock], expected[kBlock], error[kBlock], limit[kBlock];
};

// Only for a block that holds a failure or the largest error so far.
void look_closely(const Comparison& job, const Block& block, size_t start, size_t count, Scan& found) {
    for (size_t i = 0; i < count; ++i) {
        const double actual = block.actual[i], expected = block.expected[i], error = block.error[i];
        Mark mark = kPassed;
        if (std::isfinite(actual) && std::isfinite(expected)) {
            if (error > found.largest_error) {
                found.largest_error = error;
                found.largest_at = start + i;
            }
            if (!(error <= block.limit[i])) {
                mark = kMismatch;
                if (found.mismatches++ < kListed) found.first.push_back(start + i);
            }
        } else {
            const bool agree = actual == expected || (std::isnan(actual) && std::isnan(expected));
            if (!job.allow_non_finite || !agree) {
                mark = kNonFinite;
                if (found.non_finite++ < kListed) found.first_non_finite.push_back(start + i);
            }
        }
        if (job.marks) job.marks[start + i] = mark;
    }
}

DK_LOOP void scan_block(const Comparison& job, size_t start, size_t count, Scan& found) {
    Block block;
    widen(job.actual, start, count, block.actual);
    widen(job.expected, start, count, block.expected);
    if (job.actual.type == Element::int64) {
        integer_distances<int64_t>(job, start, count, block.error);
    } else if (job.actual.type == Element::uint64) {
        integer_distances<uint64_t>(job, start, count, block.error);
    } else {
        for (size_t i = 0; i < count; ++i)
            block.error[i] = __builtin_fabs(block.actual[i] - block.expected[i]);
    }
    const double atol = job.atol, rtol = job.rtol, largest = found.largest_error;
    for (size_t i = 0; i < count; ++i) block.limit[i] = atol + rtol * __builtin_fabs(block.expected[i]);
    if (const double* limits = job.limits) {
        for (size_t i = 0; i < count; ++i) block.limit[i] += limits[start + i];
    }
    // NaN fails both tests, and an infinite error the second.
    uint64_t plain = 0;
    for (size_t i = 0; i < count; ++i)
        plain += (block.error[i] <= block.limit[i]) & (block.error[i] <= largest);
    if (plain != count || largest == kInfinity) {
        look_closely(job, block, start, count, found);
    } else if (job.marks) {
        std::memset(job.marks + start, kPassed, count);
    }
}

void append(std::vector<size_t>& list, const std::vector<size_t>& later) {
    list.insert(list.end(), later.begin(), later.end());
    list.resize(std::min(list.size(), kListed));
}

}  // namespace

Scan scan(const Comparison& comparison, size_t count, size_t threads) {
    const auto scan_part = [&](size_t start, size_t stop) {
        Scan found;
        vectorised([&]() DK_INLINED {
            for (size_t at = start; at < stop; at += kBlock) {
                scan_block(comparison, at, std::min(kBlock, stop - at), found);
            }
        });
        return found;
    };
    Scan all;
    for (const Scan& part : in_parallel(count, threads, scan_part)) {
        all.mismatches += part.mismatches;
        all.non_finite += part.non_finite;
        if (part.largest_error > all.largest_error) {
            all.largest_error = part.largest_error;
            all.largest_at = part.largest_at;
        }
        append(all.first, part.first);
        append(all.first_non_finite, part.first_non_finite);
    }
    return all;
}

}  // namespace dk::oracle
