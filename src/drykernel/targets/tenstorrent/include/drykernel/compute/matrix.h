// The calls that go through the unpacker and the matrix unit, with their inits. The strings name rows of
// `compute/operations.py`.
#pragma once

#include <drykernel/compute/formats.h>

namespace drykernel::compute {

using ckernel::BroadcastType;
using ckernel::EltwiseBinaryReuseDestType;
using ckernel::EltwiseBinaryType;
using ckernel::PoolType;
using ckernel::ReduceDim;

inline constexpr const char* binaries[][6] = {
    {"mul", "mul_column", "mul_row", "mul_scalar", "mul_reuse_a", "mul_reuse_b"},
    {},
    {"add", "add_column", "add_row", "add_scalar", "add_reuse_a", "add_reuse_b"},
    {"sub", "sub_column", "sub_row", "sub_scalar", "sub_reuse_a", "sub_reuse_b"},
};
inline constexpr const char* spreads[] = {"copy", "spread_column", "spread_row", "spread_scalar"};
inline constexpr const char* axes[] = {"row", "column", "scalar"};
inline constexpr const char* reductions[][3] = {
    {"reduce_sum_row", "reduce_sum_column", "reduce_sum_scalar"},
    {"reduce_max_row", "reduce_max_column", "reduce_max_scalar"},
};

template <EltwiseBinaryType Type, int Form>
constexpr const char* binary() {
    static_assert(Type == ckernel::ELWADD || Type == ckernel::ELWSUB || Type == ckernel::ELWMUL,
                  "the matrix unit only adds, subtracts and multiplies");
    return binaries[Type][Form];
}

template <EltwiseBinaryType Type, EltwiseBinaryReuseDestType Reused>
constexpr const char* reusing() {
    static_assert(Reused != EltwiseBinaryReuseDestType::NONE, "say which operand comes from Dst");
    return binary<Type, 3 + int(Reused)>();
}

// An average is a sum, with the divisor in the scaler.
template <PoolType Pool, ReduceDim Dim>
constexpr const char* reduction() {
    static_assert(Pool != PoolType::MIN, "the matrix unit has no minimum");
    return reductions[Pool == PoolType::MAX][Dim];
}

inline void init(const char* operation, uint32_t transposes = 0, bool adds_to_dst = false) {
    unpack("unpack_init", operation, transposes);
    math("math_init", operation, adds_to_dst);
}

inline void load(const char* operation, uint32_t cb, uint32_t tile, uint32_t dst) {
    unpack("unpack_one", operation, cb, tile);
    math("math_load", operation, dst);
}

inline void combine(const char* operation, uint32_t a, uint32_t b, uint32_t tile_a, uint32_t tile_b,
                    uint32_t dst, uint32_t row = 0) {
    unpack("unpack_two", operation, a, b, tile_a, tile_b, row);
    math("math_elementwise", operation, dst);
}

}  // namespace drykernel::compute

namespace ckernel {

// Copies and transposes

template <auto...>
void copy_init(uint32_t, uint32_t swaps_faces = 0, uint32_t transposes_within_faces = 0,
               engine::CallLine = 0) {
    engine::init("copy", bool(swaps_faces) + 2 * bool(transposes_within_faces));
}

template <auto...>
void copy_tile_to_dst_init_short_with_dt(uint32_t old_cb, uint32_t cb, uint32_t swaps_faces = 0) {
    reconfig_data_format_srca(old_cb, cb);
    copy_init(cb, swaps_faces);
}

template <auto...>
void unary_op_init_common(uint32_t in, uint32_t out, engine::CallLine = 0) {
    compute_kernel_hw_startup(in, out);
    copy_init(in);
}

template <auto...>
void copy_tile(uint32_t cb, uint32_t tile, uint32_t dst) {
    engine::load("copy", cb, tile, dst);
}

template <auto...>
void copy_block(uint32_t cb, uint32_t first_tile, uint32_t first_dst, uint32_t count) {
    for (uint32_t n = 0; n < count; ++n) copy_tile(cb, first_tile + n, first_dst + n);
}

template <auto...>
void transpose_init(uint32_t, engine::CallLine = 0) {
    engine::init("transpose");
}

inline void transpose_wh_init(uint32_t in, uint32_t out) {
    compute_kernel_hw_startup(in, out);
    transpose_init(in);
}

template <auto...>
void transpose_tile(uint32_t cb, uint32_t tile, uint32_t dst) {
    engine::load("transpose", cb, tile, dst);
}

template <auto...>
void transpose_block(uint32_t cb, uint32_t first_tile, uint32_t first_dst, uint32_t count) {
    for (uint32_t n = 0; n < count; ++n) transpose_tile(cb, first_tile + n, first_dst + n);
}

// Element-wise operations and broadcasts

inline void binary_op_init_common(uint32_t a, uint32_t b, uint32_t out = 16, engine::CallLine = 0) {
    compute_kernel_hw_startup(a, b, out);
    engine::unpack("unpack_init", "add", 0);
}

template <bool Full, EltwiseBinaryType Type>
void binary_tiles_init(uint32_t, uint32_t, bool adds_to_dst = false, engine::CallLine = 0) {
    if (Full) engine::unpack("unpack_init", engine::binary<Type, 0>(), 0);
    engine::math("math_init", engine::binary<Type, 0>(), adds_to_dst);
}

template <EltwiseBinaryType Type, BroadcastType Dim>
void bcast_init(uint32_t, uint32_t, engine::CallLine = 0) {
    engine::init(engine::binary<Type, Dim>());
}

template <EltwiseBinaryType Type, BroadcastType Dim>
void init_bcast(uint32_t a, uint32_t b, uint32_t out = 16, engine::CallLine = 0) {
    compute_kernel_hw_startup(a, b, out);
    bcast_init<Type, Dim>(a, b);
}

template <EltwiseBinaryType Type, BroadcastType Dim, auto...>
void any_tiles_bcast(uint32_t a, uint32_t b, uint32_t tile_a, uint32_t tile_b, uint32_t dst,
                     uint32_t row = 0) {
    engine::combine(engine::binary<Type, Dim>(), a, b, tile_a, tile_b, dst, row);
}

template <EltwiseBinaryType Type, EltwiseBinaryReuseDestType Reused>
void binary_dest_reuse_tiles_init(uint32_t, engine::CallLine = 0) {
    engine::init(engine::reusing<Type, Reused>());
}

template <EltwiseBinaryType Type, EltwiseBinaryReuseDestType Reused, auto...>
void binary_dest_reuse_tiles(uint32_t cb, uint32_t tile, uint32_t dst) {
    engine::unpack("unpack_one", engine::reusing<Type, Reused>(), cb, tile);
    engine::math("math_elementwise", engine::reusing<Type, Reused>(), dst);
}

#define DRYKERNEL_BROADCAST(name, Type, axis, Dim)                                               \
    inline void name##_bcast_##axis##_init(uint32_t a, uint32_t b, engine::CallLine = 0) {       \
        bcast_init<Type, Dim>(a, b);                                                             \
    }                                                                                            \
    template <auto...>                                                                           \
    void name##_tiles_bcast_##axis(uint32_t a, uint32_t b, uint32_t i, uint32_t j, uint32_t dst, \
                                   uint32_t row = 0) {                                           \
        any_tiles_bcast<Type, Dim>(a, b, i, j, dst, row);                                        \
    }

#define DRYKERNEL_BINARY(name, Type)                                                                  \
    inline void name##_init(uint32_t, uint32_t, bool adds_to_dst = false, engine::CallLine = 0) {     \
        engine::init(#name, 0, adds_to_dst);                                                          \
    }                                                                                                 \
    template <auto...>                                                                                \
    void name##_tiles(uint32_t a, uint32_t b, uint32_t i, uint32_t j, uint32_t dst) {                 \
        engine::combine(#name, a, b, i, j, dst);                                                      \
    }                                                                                                 \
    template <auto...>                                                                                \
    void name##_block(uint32_t a, uint32_t b, uint32_t i, uint32_t j, uint32_t dst, uint32_t count) { \
        for (uint32_t n = 0; n < count; ++n) name##_tiles(a, b, i + n, j + n, dst + n);               \
    }                                                                                                 \
    template <BroadcastType Dim, auto...>                                                             \
    void name##_tiles_bcast(uint32_t a, uint32_t b, uint32_t i, uint32_t j, uint32_t dst,             \
                            uint32_t row = 0) {                                                       \
        any_tiles_bcast<Type, Dim>(a, b, i, j, dst, row);                                             \
    }                                                                                                 \
    template <EltwiseBinaryReuseDestType Reused>                                                      \
    void name##_reuse_dest_init(uint32_t cb, engine::CallLine = 0) {                                  \
        binary_dest_reuse_tiles_init<Type, Reused>(cb);                                               \
    }                                                                                                 \
    template <EltwiseBinaryReuseDestType Reused, auto...>                                             \
    void name##_reuse_dest_tiles(uint32_t cb, uint32_t tile, uint32_t dst) {                          \
        binary_dest_reuse_tiles<Type, Reused>(cb, tile, dst);                                         \
    }                                                                                                 \
    DRYKERNEL_BROADCAST(name, Type, rows, BroadcastType::ROW)                                         \
    DRYKERNEL_BROADCAST(name, Type, cols, BroadcastType::COL)                                         \
    DRYKERNEL_BROADCAST(name, Type, scalar, BroadcastType::SCALAR)

DRYKERNEL_BINARY(add, ELWADD)
DRYKERNEL_BINARY(sub, ELWSUB)
DRYKERNEL_BINARY(mul, ELWMUL)
#undef DRYKERNEL_BINARY
#undef DRYKERNEL_BROADCAST

template <BroadcastType Dim, auto...>
void unary_bcast_init(uint32_t) {
    engine::init(engine::spreads[Dim]);
}

template <BroadcastType Dim>
void unary_bcast_init(uint32_t in, uint32_t out) {
    compute_kernel_hw_startup(in, out);
    unary_bcast_init<Dim>(in);
}

template <BroadcastType Dim, auto...>
void unary_bcast(uint32_t cb, uint32_t tile, uint32_t dst) {
    engine::load(engine::spreads[Dim], cb, tile, dst);
}

template <BroadcastType>
void unary_bcast_uninit(uint32_t) {
    engine::unpack("unpack_uninit");
}

// Matrix products. in0 goes to SrcB, and in1 to SrcA.

inline void matmul_block_init(uint32_t, uint32_t, uint32_t transposes = 0, uint32_t = 1, uint32_t = 1,
                              uint32_t = 1, engine::CallLine = 0) {
    engine::init("matmul", transposes);
}

inline void mm_block_init(uint32_t in0, uint32_t in1, uint32_t out = 16, uint32_t transposes = 0,
                          uint32_t = 1, uint32_t = 1, uint32_t = 1) {
    compute_kernel_hw_startup<SrcOrder::Reverse>(in0, in1, out);
    matmul_block_init(in0, in1, transposes);
}

inline void mm_block_init_short_with_dt(uint32_t in0, uint32_t in1, uint32_t old_in1, uint32_t transposes = 0,
                                        uint32_t = 1, uint32_t = 1, uint32_t = 1) {
    reconfig_data_format_srca(old_in1, in1);
    matmul_block_init(in0, in1, transposes);
}

inline void mm_block_init_short_with_both_dt(uint32_t in0, uint32_t in1, uint32_t old_in0, uint32_t old_in1,
                                             uint32_t transposes = 0, uint32_t = 1, uint32_t = 1,
                                             uint32_t = 1) {
    reconfig_data_format(old_in1, in1, old_in0, in0);
    matmul_block_init(in0, in1, transposes);
}

// Only the init decides whether in1 is transposed.
inline void matmul_block(uint32_t in0, uint32_t in1, uint32_t tile0, uint32_t tile1, uint32_t dst, uint32_t,
                         uint32_t columns, uint32_t rows, uint32_t inner) {
    engine::unpack("unpack_matmul", in0, in1, tile0, tile1, columns, rows, inner);
    engine::math("math_matmul", dst, columns, rows);
}

inline void matmul_tiles(uint32_t in0, uint32_t in1, uint32_t tile0, uint32_t tile1, uint32_t dst,
                         uint32_t transposes = 0) {
    matmul_block(in0, in1, tile0, tile1, dst, transposes, 1, 1, 1);
}

inline void reduce_uninit(uint32_t = 0) { engine::pack("pack_set_mask", "", false); }

template <bool>
void reduce_uninit(uint32_t = 0) {
    reduce_uninit();
}

}  // namespace ckernel
