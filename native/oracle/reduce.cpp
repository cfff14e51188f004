#include "oracle/reduce.hpp"

namespace dk::oracle {
namespace {

// The true result lies within `lost` of high + low.
struct Block {
    alignas(64) double high[kBlock], low[kBlock], lost[kBlock];
    // For a sum, that of the magnitudes. For a product, the most by which an underflow can be multiplied.
    alignas(64) double scale[kBlock];
    alignas(64) double term[kBlock];
};

// a + b == sum + rounding_error(a, b, sum), exactly.
DK_LOOP double rounding_error(double a, double b, double sum) {
    const double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

DK_LOOP void add_without_loss(Block& block, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        block.high[i] += block.term[i];
        block.scale[i] += __builtin_fabs(block.term[i]);
    }
}

DK_LOOP void add(Block& block, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const double high = block.high[i] + block.term[i];
        const double error = rounding_error(block.high[i], block.term[i], high);
        const double low = block.low[i] + error;
        block.lost[i] += 2 * __builtin_fabs(rounding_error(block.low[i], error, low));
        block.high[i] = high;
        block.low[i] = low;
        block.scale[i] += __builtin_fabs(block.term[i]);
    }
}

DK_LOOP void multiply(Block& block, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const double term = block.term[i], size = __builtin_fabs(term);
        const double high = block.high[i] * term, carried = block.low[i] * term;
        const double low = carried + __builtin_fma(block.high[i], term, -high);
        const double slack = 0x1p-51 * (__builtin_fabs(carried) + __builtin_fabs(low));
        const double lost = block.lost[i] * size + (carried == 0 ? 0 : slack);
        const bool underflow = (__builtin_fabs(high) < 0x1p-800) & (block.high[i] != 0) & (term != 0);
        block.lost[i] = underflow ? kInfinity : lost;
        block.high[i] = high;
        block.low[i] = low;
        block.scale[i] *= size > 1 ? size : 1;
    }
}

DK_LOOP void keep_extreme(Block& block, size_t count, double sign) {
    for (size_t i = 0; i < count; ++i) {
        const double term = block.term[i];
        block.high[i] = ((sign * term > sign * block.high[i]) | (term != term)) ? term : block.high[i];
    }
}

// Leaves one double in `high`, and `lost` non-zero where that is in doubt. On the way to a narrower type an
// inexact value goes to its odd neighbour, which is never a tie there, so the second rounding is harmless.
DK_LOOP bool collapse(Block& block, size_t count, bool to_odd) {
    uint64_t doubts = 0;
    for (size_t i = 0; i < count; ++i) {
        const double high = block.low[i] == 0 ? block.high[i] : block.high[i] + block.low[i];
        const double low = rounding_error(block.high[i], block.low[i], high), lost = block.lost[i];
        const uint64_t bits = bits_as<uint64_t>(high);
        const uint64_t odd = (bits - ((bits ^ bits_as<uint64_t>(low)) >> 63)) | 1;
        const bool odd_is_sure = (lost == 0) | (lost < __builtin_fabs(low));
        const double reach = 2 * lost + (lost == 0 ? 0 : 0x1p-50 * __builtin_fabs(low));
        const bool nearest_is_sure = (high + (low + reach) == high) & (high + (low - reach) == high);
        const bool sure = ((to_odd & odd_is_sure) | (!to_odd & nearest_is_sure)) & (low == low);
        block.high[i] = (to_odd & (low != 0)) ? bits_as<double>(odd) : high;
        block.lost[i] = sure ? 0 : 1;
        doubts += !sure;
    }
    return doubts != 0;
}

struct Bound {
    double growth;     // (1 + u)^(ranks - 1) - 1
    double underflow;  // What all steps together can lose below the smallest subnormal.

    explicit Bound(const Reduction& job) {
        const double steps = static_cast<double>(job.inputs.size() - 1);
        const auto [bits, min_exponent] = job.precision;
        growth = std::expm1(steps * std::log1p(std::ldexp(1.0, -bits))) * (1 + 0x1p-40);
        underflow = std::ldexp(steps * (1 + growth) + 1, min_exponent - bits);
    }
};

DK_LOOP void reduce_block(const Reduction& job, const Bound& bound, size_t start, size_t count,
                          std::vector<size_t>& doubtful) {
    const bool sum = job.op == Operator::sum, product = job.op == Operator::prod;
    // Every float16 is a multiple of 2^-24 below 2^16, so a double holds the sum of 2^13 of them.
    const bool lossless = sum && job.type == Element::float16 && job.inputs.size() <= 1 << 13;
    const bool inexact = product || (sum && !lossless), narrower = job.type != Element::float64;
    Block block;
    widen({job.inputs[0], job.type}, start, count, block.high);
    for (size_t i = 0; i < count; ++i) {
        const double size = __builtin_fabs(block.high[i]), least = product ? 1 : 0;
        block.scale[i] = size > least ? size : least;
        block.low[i] = block.lost[i] = 0;
    }
    for (size_t rank = 1; rank < job.inputs.size(); ++rank) {
        widen({job.inputs[rank], job.type}, start, count, block.term);
        if (lossless) {
            add_without_loss(block, count);
        } else if (sum) {
            add(block, count);
        } else if (product) {
            multiply(block, count);
        } else {
            keep_extreme(block, count, job.op == Operator::max ? 1 : -1);
        }
    }
    if (inexact && collapse(block, count, narrower)) {
        for (size_t i = 0; i < count; ++i) {
            if (block.lost[i] != 0) doubtful.push_back(start + i);
        }
    }
    double* result = narrower ? block.term : block.high;
    if (narrower) {
        const Precision precision = job.precision;
        for (size_t i = 0; i < count; ++i) block.term[i] = rounded(block.high[i], precision);
    }
    narrow(result, count, job.type, job.result, start);
    if (!job.limits) return;
    const double growth = bound.growth, underflow = bound.underflow;
    double* limits = job.limits + start;
    for (size_t i = 0; i < count; ++i) {
        const double size = __builtin_fabs(block.high[i]);
        const double own_rounding = __builtin_fabs(result[i] - block.high[i]) + 0x1p-53 * size;
        const double steps = growth * (sum ? block.scale[i] : size) + underflow * (sum ? 1 : block.scale[i]);
        limits[i] = steps + own_rounding;
    }
}

}  // namespace

std::vector<size_t> reduce(const Reduction& reduction, size_t count, size_t threads) {
    const Bound bound(reduction);
    const auto reduce_part = [&](size_t start, size_t stop) {
        std::vector<size_t> doubtful;
        vectorised([&]() DK_INLINED {
            for (size_t at = start; at < stop; at += kBlock) {
                reduce_block(reduction, bound, at, std::min(kBlock, stop - at), doubtful);
            }
        });
        return doubtful;
    };
    std::vector<size_t> all;
    for (const auto& part : in_parallel(count, threads, reduce_part))
        all.insert(all.end(), part.begin(), part.end());
    return all;
}

}  // namespace dk::oracle
