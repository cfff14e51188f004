// Arrays of any element type, moved a block at a time to and from float64, in which the loops work.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "oracle/dispatch.hpp"

namespace dk::oracle {

// Several blocks of doubles fit the first-level cache together.
constexpr size_t kBlock = 512;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Element {
    float64,
    float32,
    float16,
    bfloat16,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64
};

constexpr size_t size_bytes(Element type) {
    constexpr size_t kSizes[] = {8, 4, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8};
    return kSizes[static_cast<int>(type)];
}

constexpr bool is_float(Element type) { return type <= Element::bfloat16; }

struct Values {
    const void* data;
    Element type;
};

// A binary floating-point format with subnormals: float16 is {11, -14}.
struct Precision {
    int significant_bits;
    int min_exponent;
};

template <class To, class From>
DK_LOOP To bits_as(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

DK_LOOP float from_half(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffu;
    // Masks, since a compiler makes branches of these choices and then does not vectorise.
    const uint32_t is_special = -uint32_t{magnitude >= 0x7c00u}, is_small = -uint32_t{magnitude < 0x400u};
    const uint32_t normal = ((magnitude << 13) + (112u << 23)) | (is_special & 0x7f800000u);
    const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f;
    const uint32_t bits = (bits_as<uint32_t>(subnormal) & is_small) | (normal & ~is_small);
    return bits_as<float>(bits | (half & 0x8000u) << 16);
}

// For a value that has float16's precision already. One that is too large becomes infinite.
DK_LOOP uint16_t to_half(float value) {
    const uint32_t bits = bits_as<uint32_t>(value), magnitude = bits & 0x7fffffffu;
    const uint32_t subnormal = bits_as<uint32_t>(bits_as<float>(magnitude) + 0.5f) & 0x3ffu;
    uint32_t half = magnitude < 113u << 23 ? subnormal : (magnitude >> 13) - (112u << 10);
    half = magnitude >= 143u << 23 ? 0x7c00u : half;
    half = magnitude > 0x7f800000u ? 0x7e00u : half;
    return static_cast<uint16_t>(half | (bits >> 16 & 0x8000u));
}

// To nearest, ties to even: adding a large constant makes the hardware drop the unwanted bits.
DK_LOOP double rounded(double value, Precision to) {
    const int32_t exponent = static_cast<int32_t>(bits_as<uint64_t>(value) >> 52 & 0x7ff);
    const int32_t normal = std::max(exponent, 1023 + to.min_exponent), kept = std::min(normal, 1023 + 900);
    const double shifter = bits_as<double>(static_cast<uint64_t>(kept + 53 - to.significant_bits) << 52);
    return __builtin_copysign((__builtin_fabs(value) + shifter) - shifter, value);
}

template <class T>
DK_LOOP void widen_plain(const void* data, size_t start, size_t count, double* __restrict out) {
    const T* in = static_cast<const T*>(data) + start;
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<double>(in[i]);
}

DK_LOOP void widen(Values values, size_t start, size_t count, double* __restrict out) {
    const uint16_t* bits = static_cast<const uint16_t*>(values.data);
    switch (values.type) {
        case Element::float16:
            for (size_t i = 0; i < count; ++i) out[i] = from_half(bits[start + i]);
            return;
        case Element::bfloat16:
            for (size_t i = 0; i < count; ++i) out[i] = bits_as<float>(uint32_t{bits[start + i]} << 16);
            return;
        case Element::float64:
            return widen_plain<double>(values.data, start, count, out);
        case Element::float32:
            return widen_plain<float>(values.data, start, count, out);
        case Element::int8:
            return widen_plain<int8_t>(values.data, start, count, out);
        case Element::int16:
            return widen_plain<int16_t>(values.data, start, count, out);
        case Element::int32:
            return widen_plain<int32_t>(values.data, start, count, out);
        case Element::int64:
            return widen_plain<int64_t>(values.data, start, count, out);
        case Element::uint8:
            return widen_plain<uint8_t>(values.data, start, count, out);
        case Element::uint16:
            return widen_plain<uint16_t>(values.data, start, count, out);
        case Element::uint32:
            return widen_plain<uint32_t>(values.data, start, count, out);
        case Element::uint64:
            return widen_plain<uint64_t>(values.data, start, count, out);
    }
}

// For a float type, and values that have its precision already.
DK_LOOP void narrow(const double* __restrict in, size_t count, Element type, void* data, size_t start) {
    if (type == Element::float64) {
        std::memcpy(static_cast<double*>(data) + start, in, count * sizeof(double));
    } else if (type == Element::float32) {
        float* out = static_cast<float*>(data) + start;
        for (size_t i = 0; i < count; ++i) out[i] = static_cast<float>(in[i]);
    } else if (type == Element::float16) {
        uint16_t* out = static_cast<uint16_t*>(data) + start;
        for (size_t i = 0; i < count; ++i) out[i] = to_half(static_cast<float>(in[i]));
    } else {
        uint16_t* out = static_cast<uint16_t*>(data) + start;
        for (size_t i = 0; i < count; ++i) out[i] = bits_as<uint32_t>(static_cast<float>(in[i])) >> 16;
    }
}

}  // namespace dk::oracle
