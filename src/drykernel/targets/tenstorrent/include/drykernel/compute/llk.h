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

// The instructions with which a kernel runs SFPU functions on the pack thread. No others are modelled.
namespace ckernel {

struct p_stall {
    enum : uint32_t { STALL_ON_ZERO = 1, STALL_ON_MAX = 2 };
    enum : uint32_t { STALL_TDMA = 1, STALL_SYNC = 2, STALL_PACK = 4, STALL_UNPACK = 8, STALL_MATH = 64 };
    enum : uint32_t { STALL_CFG = 128, STALL_SFPU = 256 };
    // Units to wait for. Here each has finished by the time its call returns.
    enum : uint32_t { NONE, THCON, UNPACK, PACK, MATH, WAIT_SFPU };
};

struct semaphore {
    static constexpr uint32_t MATH_PACK = 1;
    static constexpr uint32_t t6_sem(uint32_t index) { return 1 << index; }
};

namespace packer {
// The SFPU always works on the section that the calling thread holds, so the offset stands for that.
constexpr uint32_t get_packer_dest_offset() { return 0x80000000; }
}  // namespace packer

inline constexpr uint32_t DEST_TARGET_REG_CFG_MATH_Offset_ADDR32 = 1;

inline void TTI_STALLWAIT(uint32_t, uint32_t) {}

inline void TTI_SEMWAIT(uint32_t, uint32_t semaphores, uint32_t condition) {
    bool waits_for_dst = engine::this_thread == PackThreadId && condition == p_stall::STALL_ON_ZERO &&
                         semaphores == semaphore::t6_sem(semaphore::MATH_PACK);
    if (!waits_for_dst)
        drykernel::call("compute_refuse", "`TTI_SEMWAIT`, but for the packer's wait for Dst,");
    tile_regs_wait();
}

inline void TT_SETC16(uint32_t address, uint32_t value) {
    if (address != DEST_TARGET_REG_CFG_MATH_Offset_ADDR32 || value != packer::get_packer_dest_offset()) {
        drykernel::call("compute_refuse", "`TT_SETC16`, but for pointing the SFPU at the packer's section,");
    }
}

}  // namespace ckernel
