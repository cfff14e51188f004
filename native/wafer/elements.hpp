// What each DSD operation does to one element.
#pragma once

#include <algorithm>

#include "wafer/program.hpp"

namespace dk::wafer {

// In bytes. Operand 0 is the destination.
inline uint8_t width_of(VectorOp op, int operand) {
    using V = VectorOp;
    switch (op) {
        case V::mov32:
        case V::fmovs:
        case V::fabss:
        case V::fnegs:
        case V::fnorms:
        case V::fadds:
        case V::fsubs:
        case V::fmuls:
        case V::fmaxs:
        case V::fmacs:
            return 4;
        case V::fh2s:
        case V::xp162fs:
            return operand == 0 ? 4 : 2;
        case V::fs2h:
        case V::fs2xp16:
            return operand == 0 ? 2 : 4;
        case V::faddhs:
        case V::fmachs:
        case V::fscales:
            return operand <= 1 ? 4 : 2;
        default:
            return 2;
    }
}

inline double normalized(double value) {
    int exponent;
    return 2 * std::frexp(value, &exponent);
}

inline uint32_t to_i16(double value) {
    return std::isnan(value) ? 0 : uint16_t(int16_t(std::clamp(value, -32768.0, 32767.0)));
}

// Sources arrive with their unused high bits clear.
__attribute__((always_inline)) inline uint32_t compute(VectorOp op, Scalar half, uint32_t a, uint32_t b,
                                                       uint32_t c, bool& carry) {
    using V = VectorOp;
    auto h = [half](uint32_t bits) { return to_double(bits, half); };
    auto to_half = [half](double value) { return uint32_t(from_double(value, half)); };
    auto add = [&carry](uint32_t sum) { return carry = sum >> 16, sum & 0xffff; };
    switch (op) {
        case V::mov16:
        case V::mov32:
        case V::fmovh:
        case V::fmovs:
            return a;
        case V::clz:
            return a ? __builtin_clz(a) - 16 : 16;
        case V::ctz:
            return a ? __builtin_ctz(a) : 16;
        case V::popcnt:
            return __builtin_popcount(a);
        case V::fabsh:
            return a & 0x7fff;
        case V::fabss:
            return a & 0x7fffffff;
        case V::fnegh:
            return a ^ 0x8000;
        case V::fnegs:
            return a ^ 0x80000000;
        case V::fnormh:
            return to_half(normalized(h(a)));
        case V::fnorms:
            return f32_bits(float(normalized(as_f32(a))));
        case V::fh2s:
            return f32_bits(float(h(a)));
        case V::fs2h:
            return to_half(as_f32(a));
        case V::fh2xp16:
            return to_i16(h(a));
        case V::fs2xp16:
            return to_i16(as_f32(a));
        case V::xp162fh:
            return to_half(int16_t(a));
        case V::xp162fs:
            return f32_bits(int16_t(a));
        case V::add16:
            return add(a + b);
        case V::addc16:
            return add(a + b + carry);
        case V::sub16:
            return (a - b) & 0xffff;
        case V::and16:
            return a & b;
        case V::or16:
            return a | b;
        case V::xor16:
            return a ^ b;
        case V::sll16:
            return b < 16 ? a << b & 0xffff : 0;
        case V::slr16:
            return b < 16 ? a >> b : 0;
        case V::sar16:
            return uint16_t(int16_t(a) >> std::min(b, 15u));
        case V::faddh:
            return to_half(h(a) + h(b));
        case V::faddhs:
            return f32_bits(as_f32(a) + float(h(b)));
        case V::fadds:
            return f32_bits(as_f32(a) + as_f32(b));
        case V::fsubh:
            return to_half(h(a) - h(b));
        case V::fsubs:
            return f32_bits(as_f32(a) - as_f32(b));
        case V::fmulh:
            return to_half(h(a) * h(b));
        case V::fmuls:
            return f32_bits(as_f32(a) * as_f32(b));
        case V::fmaxh:
            return to_half(std::fmax(h(a), h(b)));
        case V::fmaxs:
            return f32_bits(std::fmax(as_f32(a), as_f32(b)));
        case V::fscaleh:
            return to_half(std::ldexp(h(a), int16_t(b)));
        case V::fscales:
            return f32_bits(std::ldexp(as_f32(a), int16_t(b)));
        case V::fmach:
            return to_half(h(a) + h(b) * h(c));
        case V::fmachs:
            return f32_bits(std::fma(float(h(b)), float(h(c)), as_f32(a)));
        case V::fmacs:
            // Not fused: hosts compare it bit for bit with a product and a sum in float32.
            return f32_bits(as_f32(a) + as_f32(b) * as_f32(c));
    }
    return 0;
}

inline uint32_t read_bits(const uint8_t* from, uint8_t width) {
    uint32_t wide;
    uint16_t half;
    if (width == 4) return std::memcpy(&wide, from, 4), wide;
    return std::memcpy(&half, from, 2), half;
}

inline void write_bits(uint8_t* to, uint32_t bits, uint8_t width) {
    width == 4 ? std::memcpy(to, &bits, 4) : std::memcpy(to, &bits, 2);
}

}  // namespace dk::wafer
