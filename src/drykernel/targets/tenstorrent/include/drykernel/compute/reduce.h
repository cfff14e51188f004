// Reductions. They are not precompiled, because a kernel's macros give their default template arguments.
#pragma once

#include <drykernel/compute/matrix.h>

#if defined(REDUCE_OP) && defined(REDUCE_DIM)
#define DRYKERNEL_REDUCTION template <PoolType Pool = REDUCE_OP, ReduceDim Dim = REDUCE_DIM, auto...>
#else
#define DRYKERNEL_REDUCTION template <PoolType Pool, ReduceDim Dim, auto...>
#endif

namespace ckernel {

DRYKERNEL_REDUCTION
void reduce_init(uint32_t, uint32_t, uint32_t, engine::CallLine = 0) {
    engine::init(engine::reduction<Pool, Dim>());
    engine::pack("pack_set_mask", engine::axes[Dim], true);
}

DRYKERNEL_REDUCTION
void reduce_tile(uint32_t cb, uint32_t scaler_cb, uint32_t tile, uint32_t scaler_tile, uint32_t dst) {
    engine::unpack("unpack_two", engine::reduction<Pool, Dim>(), cb, scaler_cb, tile, scaler_tile, 0);
    engine::math("math_reduce", engine::reduction<Pool, Dim>(), dst);
}

DRYKERNEL_REDUCTION
void reduce_block(uint32_t cb, uint32_t scaler_cb, uint32_t first_tile, uint32_t scaler_tile,
                  uint32_t first_dst, uint32_t count) {
    for (uint32_t n = 0; n < count; ++n) {
        reduce_tile<Pool, Dim>(cb, scaler_cb, first_tile + n, scaler_tile, first_dst + n);
    }
}

}  // namespace ckernel

#undef DRYKERNEL_REDUCTION
