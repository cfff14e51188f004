// bfloat16 values as 16-bit patterns.
#pragma once

constexpr uint16_t NEG_INF_BFLOAT16 = 0xFF80, POS_INF_BFLOAT16 = 0x7F80, NAN_BFLOAT16 = 0x7FFF;
constexpr uint16_t BFLOAT16_SIGN_MASK = 0x8000, BFLOAT16_MAGNITUDE_MASK = 0x7FFF;
constexpr uint16_t BFLOAT16_EXPONENT_MASK = 0x7F80, BFLOAT16_MANTISSA_MASK = 0x007F;

inline float bf16_to_fp32(uint16_t bits) { return __builtin_bit_cast(float, uint32_t{bits} << 16); }
inline uint16_t fp32_to_bf16_truncate(float value) { return __builtin_bit_cast(uint32_t, value) >> 16; }

// To nearest, ties to even.
inline uint16_t fp32_to_bf16(float value) {
    uint16_t high = fp32_to_bf16_truncate(value), low = __builtin_bit_cast(uint32_t, value);
    return high + (low > 0x8000 || (low == 0x8000 && high % 2));
}

// By sign and magnitude, so +0 is greater than -0.
inline bool bfloat16_greater(uint16_t a, uint16_t b) {
    auto rank = [](uint16_t bits) { return bits & BFLOAT16_SIGN_MASK ? 0x7FFF - bits : int{bits}; };
    return rank(a) > rank(b);
}
