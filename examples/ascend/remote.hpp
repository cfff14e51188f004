// What the kernels of these examples share.
#pragma once

#include <pto/comm/pto_comm_inst.hpp>
#include <pto/pto-inst.hpp>

#include "hccl_context.h"

// The place in `peer`'s window that `local` has in this rank's.
template <typename T>
AICORE inline __gm__ T* remote(__gm__ HcclDeviceContext* context, __gm__ T* local, int peer) {
    uint64_t offset = reinterpret_cast<uint64_t>(local) - context->windowsIn[context->rankId];
    return reinterpret_cast<__gm__ T*>(context->windowsIn[peer] + offset);
}
