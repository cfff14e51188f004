// The global types `half` and `bfloat16_t`, for kernels and for host code.
//
// They are classes, because not every compiler that we support has 16-bit floats. Arithmetic between two of
// them rounds to their type; with any other number it is done in float.
#pragma once

#include <drykernel/request.h>
#include <stdint.h>

namespace drykernel::ascend {

// The nearest value, ties to even, of a format with this many bits of fraction in its 16.
template <int Fraction>
DRYKERNEL_UNCHECKED constexpr uint16_t narrowed(double value) {
    constexpr int BIAS = (1 << (14 - Fraction)) - 1;
    constexpr uint64_t INFINITE = uint64_t(2 * BIAS + 1) << Fraction;
    uint64_t bits = __builtin_bit_cast(uint64_t, value);
    uint16_t sign = uint16_t(bits >> 48) & 0x8000;
    if (value != value) return uint16_t(sign | INFINITE | 1 << (Fraction - 1));
    int exponent = int(bits >> 52 & 0x7ff) - 1023 + BIAS;
    int dropped = 52 - Fraction + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) return sign;
    uint64_t digits = (bits & ((1ull << 52) - 1)) | 1ull << 52;
    uint64_t kept = (digits + (1ull << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    // The leading digit adds the last 1 to the exponent, and a carry out of the rounding one more.
    uint64_t magnitude = kept + (exponent < 1 ? 0 : uint64_t(exponent - 1) << Fraction);
    return uint16_t(sign | (magnitude < INFINITE ? magnitude : INFINITE));
}

template <int Fraction>
DRYKERNEL_UNCHECKED constexpr float widened(uint16_t bits) {
    if constexpr (Fraction == 7) {
        return __builtin_bit_cast(float, uint32_t(bits) << 16);
    } else {
        uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023, sign = uint32_t(bits & 0x8000) << 16;
        if (exponent == 0) return float(fraction) * (sign ? -0x1p-24f : 0x1p-24f);
        return __builtin_bit_cast(float, sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    }
}

template <class T>
concept Number = requires(T value) { static_cast<double>(value); };

template <class T, class U>
concept Same = __is_same(T, U);

template <int Fraction>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    template <Number T>
    constexpr Float16(T value) : bits(narrowed<Fraction>(static_cast<double>(value))) {}
    constexpr operator float() const { return widened<Fraction>(bits); }
    template <class = void>
    operator float() const volatile {
        return widened<Fraction>(bits);
    }

    constexpr Float16 operator-() const { return -float(*this); }
    constexpr Float16& operator++() { return *this = float(*this) + 1; }
    constexpr Float16& operator--() { return *this = float(*this) - 1; }
    constexpr Float16 operator++(int) {
        Float16 before = *this;
        return ++*this, before;
    }
    constexpr Float16 operator--(int) {
        Float16 before = *this;
        return --*this, before;
    }

#define DRYKERNEL_OPERATOR(op)                                                          \
    template <Same<Float16> T, Same<Float16> U>                                         \
    friend constexpr Float16 operator op(T left, U right) {                             \
        return float(left) op float(right);                                             \
    }                                                                                   \
    template <Number T>                                                                 \
    constexpr Float16& operator op##=(T right) {                                        \
        return *this = float(*this) op float(right);                                    \
    }
    DRYKERNEL_OPERATOR(+)
    DRYKERNEL_OPERATOR(-)
    DRYKERNEL_OPERATOR(*)
    DRYKERNEL_OPERATOR(/)
#undef DRYKERNEL_OPERATOR
};

}  // namespace drykernel::ascend

using half = drykernel::ascend::Float16<10>;
using bfloat16_t = drykernel::ascend::Float16<7>;
using float16_t = half;
using float32_t = float;
