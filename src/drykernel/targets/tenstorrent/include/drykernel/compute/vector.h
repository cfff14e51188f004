// The SFPU functions whose C++ form is their own. The rest are declared from `compute/functions.py`, whose
// rows the strings here name.
#pragma once

#include <drykernel/compute/matrix.h>

namespace drykernel::compute {

inline constexpr uint32_t one_as_bfloat16 = 0x3F80, one_as_float = 0x3F800000;
inline constexpr int vectors_in_face = 8;
inline constexpr const char* pools[] = {"sum", "average", "max", "min"};

constexpr uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }

// `arguments` are the operands' registers, and then the scalars.
template <class... Words>
DRYKERNEL_INLINE void apply(const char* function, DataFormat format, int mode, uint32_t out,
                            Words... arguments) {
    math("sfpu_apply", function, format, mode, vectors_in_face, out, uint32_t(arguments)...);
}

// The approximate exponential takes its scale from the init, and either form from the call.
template <auto... Options>
void exponential(uint32_t dst, int mode, uint32_t scale) {
    uint32_t bits = scale << 16;
    if (scale == one_as_bfloat16 && option(false, Options...)) {
        bits = call<uint32_t>("sfpu_init_parameter", "exp_tile_init", one_as_float);
    }
    // A flag may be written as 0 or 1.
    constexpr int count =
        ((__is_same(decltype(Options), int) && int(Options) > 1 ? int(Options) : 0) + ... + 0);
    call("sfpu_apply", "exp_tile", DataFormat::Float32, mode, count ? count : vectors_in_face, dst, dst,
         bits);
}

template <auto... Options>
constexpr uint32_t exponential_scale() {
    constexpr uint32_t bits = ((uint32_t(Options) > 0xFFFF ? uint32_t(Options) : 0) | ... | 0);
    return bits ? bits : one_as_float;
}

}  // namespace drykernel::compute

namespace ckernel {

struct p_sfpu {
    static constexpr uint32_t kCONST_1_FP16B = engine::one_as_bfloat16;
};

template <auto... Options>
void exp_tile_init() {
    engine::math("sfpu_init", "exp_tile_init", engine::exponential_scale<Options...>());
}

template <auto... Options>
void exp_tile(uint32_t dst, int mode = VectorMode::RC, uint16_t scale = p_sfpu::kCONST_1_FP16B) {
    if (engine::this_thread == MathThreadId) engine::exponential<Options...>(dst, mode, scale);
}

template <int Mode = VectorMode::RC, auto...>
void sigmoid_tile(uint32_t dst) {
    engine::apply("sigmoid_tile", DataFormat::Float32, Mode, dst, dst);
}

template <int Mode = VectorMode::RC, auto...>
void sigmoid_tile_pack(uint32_t dst) {
    engine::pack("sfpu_apply", "sigmoid_tile", DataFormat::Float32, Mode, engine::vectors_in_face, dst, dst);
}

template <auto...>
void sigmoid_tile_init_pack() {
    engine::pack("sfpu_init", "sigmoid_tile_init");
}

inline void power_iterative_tile(uint32_t dst, uint32_t exponent) {
    engine::apply("power_iterative_tile", DataFormat::Float32, VectorMode::RC, dst, dst,
                  engine::bits_of(exponent));
}

inline void round_tile(uint32_t dst, int32_t places) {
    engine::apply("round_tile", DataFormat::Float32, VectorMode::RC, dst, dst, engine::bits_of(places));
}

template <RoundingMode Rounding = RoundingMode::None, auto...>
void rdiv_tile(uint32_t dst, uint32_t dividend, int mode = VectorMode::RC) {
    constexpr const char* names[] = {"rdiv_tile", "rdiv_trunc_tile", "rdiv_floor_tile"};
    engine::apply(names[int(Rounding)], DataFormat::Float32, mode, dst, dst, dividend);
}

// The init takes the divisor and its reciprocal. Older releases pass them to the call as well.
#define DRYKERNEL_MODULUS(name)                                                                \
    inline void name##_init(uint32_t divisor, uint32_t) {                                      \
        engine::math("sfpu_init", #name "_init", divisor);                                     \
    }                                                                                          \
    inline void name(uint32_t dst, uint32_t = 0, uint32_t = 0) {                               \
        if (engine::this_thread != MathThreadId) return;                                       \
        uint32_t divisor = drykernel::call<uint32_t>("sfpu_init_parameter", #name "_init", 0); \
        engine::apply(#name, DataFormat::Float32, VectorMode::RC, dst, dst, divisor);          \
    }

DRYKERNEL_MODULUS(fmod_tile)
DRYKERNEL_MODULUS(remainder_tile)
#undef DRYKERNEL_MODULUS

template <bool EqualNan = false>
void isclose_binary_tile(uint32_t a, uint32_t b, uint32_t out, uint32_t relative, uint32_t absolute) {
    engine::apply("isclose_binary_tile", DataFormat::Float32, VectorMode::RC, out, a, b, relative, absolute,
                  engine::bits_of(EqualNan));
}

// The device takes the mask from the register after the data, whichever one the call names.
inline void mask_tile(uint32_t dst, uint32_t, DataFormat format = DataFormat::Float16_b) {
    engine::apply("mask_tile", format, VectorMode::RC, dst, dst, dst + 1);
}

inline void mask_posinf_tile(uint32_t dst, uint32_t) {
    engine::apply("mask_posinf_tile", DataFormat::Float32, VectorMode::RC, dst, dst, dst + 1);
}

inline void fill_tile_bitcast(uint32_t dst, uint32_t bits) {
    engine::apply("fill_tile", DataFormat::Float32, VectorMode::RC, dst, bits);
}

inline void fill_tile(uint32_t dst, float value) { fill_tile_bitcast(dst, engine::bits_of(value)); }

template <DataFormat Format = DataFormat::Int32>
void fill_tile_int(uint32_t dst, uint32_t value) {
    engine::apply("fill_tile", Format, VectorMode::RC, dst, value);
}

template <auto...>
void copy_dest_values(uint32_t from, uint32_t to) {
    engine::apply("copy_dest_values", DataFormat::Float32, VectorMode::RC, to, from);
}

template <auto From, auto To, auto...>
void typecast_tile(uint32_t dst) {
    engine::math("sfpu_typecast", dst, From, To);
}

inline void rand_tile_init(uint32_t seed = 0, uint32_t stream = 0) {
    engine::math("sfpu_seed", "rand_tile_init", seed, stream);
}

inline void dropout_kernel_init(uint32_t seed = 0) {
    engine::math("sfpu_seed", "dropout_kernel_init", seed, 0);
}

// The probability is a fraction of INT_MAX.
inline void dropout_tile(uint32_t dst, uint32_t probability, uint32_t scale) {
    engine::apply("dropout_tile", DataFormat::Float32, VectorMode::RC, dst, dst,
                  engine::bits_of(probability / 0x1p31), scale);
}

inline void rand_tile(uint32_t dst, uint32_t lowest, uint32_t range) {
    engine::apply("rand_tile", DataFormat::Float32, VectorMode::RC, dst, lowest, range);
}

inline void cumsum_tile(uint32_t dst, bool first = true) { engine::math("sfpu_cumulative_sum", dst, first); }

template <PoolType Pool, DataFormat Format, ReduceDim Dim = REDUCE_COL, auto...>
void sfpu_reduce(uint32_t dst, uint32_t columns = 1, uint32_t rows = 1) {
    static_assert(Dim != REDUCE_SCALAR, "the SFPU reduces rows or columns");
    engine::math("sfpu_reduce", engine::pools[Pool], engine::axes[Dim], Format, dst, columns, rows);
}

template <auto...>
void transpose_dest_init(uint32_t = 0) {
    engine::math("sfpu_init", "transpose_dest_init");
}

template <bool = false, bool SwapsFaces = true>
void transpose_dest(uint32_t dst) {
    if (!SwapsFaces) engine::math("compute_refuse", "`transpose_dest` within faces only");
    engine::math("sfpu_transpose", dst);
}

}  // namespace ckernel
