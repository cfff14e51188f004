// Stands in for a project's own `hccl_context.h` where it brings none.
#pragma once

#include <hccl/hccl.h>

// What `HcclAllocComResourceByTiling` leaves in device memory.
struct HcclDeviceContext {
    uint64_t workSpace;
    uint64_t workSpaceSize;
    uint32_t rankId;
    uint32_t rankNum;
    uint64_t winSize;
    uint64_t windowsIn[64];
    uint64_t windowsOut[64];
};
