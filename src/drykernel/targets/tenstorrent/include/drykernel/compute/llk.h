// The low-level calls that kernels make on one thread, inside `UNPACK`, `MATH` or `PACK`.
#pragma once

#include <drykernel/compute/matrix.h>

template <ckernel::BroadcastType Dim = ckernel::BroadcastType::NONE>
void llk_unpack_AB_init(uint32_t, uint32_t) {
    drykernel::compute::unpack("unpack_init", drykernel::compute::binary<ckernel::ELWADD, Dim>(), 0);
}

template <ckernel::EltwiseBinaryType Type, ckernel::BroadcastType Dim, auto...>
void llk_math_eltwise_binary_init(uint32_t = 0, uint32_t = 0, uint32_t adds_to_dst = 0) {
    drykernel::compute::math("math_init", drykernel::compute::binary<Type, Dim>(), adds_to_dst);
}

template <ckernel::PoolType Pool, ckernel::ReduceDim Dim, auto...>
void llk_unpack_AB_reduce_init(uint32_t, uint32_t) {
    drykernel::compute::unpack("unpack_init", drykernel::compute::reduction<Pool, Dim>(), 0);
}

template <ckernel::PoolType Pool, ckernel::ReduceDim Dim, auto...>
void llk_math_reduce_init(uint32_t = 0, uint32_t = 0) {
    drykernel::compute::math("math_init", drykernel::compute::reduction<Pool, Dim>(), 0);
}

template <auto... Options>
void llk_pack_reduce_mask_config(uint32_t = 0) {
    constexpr auto dim = drykernel::compute::option(ckernel::REDUCE_ROW, Options...);
    drykernel::compute::pack("pack_set_mask", drykernel::compute::axes[dim], false);
}

// Math keeps a copy of the formats, to know the width of the exponents. Here that comes with the operands.
template <auto...>
void llk_math_reconfig_data_format_srca(uint32_t, uint32_t = 0) {}
