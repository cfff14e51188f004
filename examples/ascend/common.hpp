// What the hosts of these examples share: error checks, and the usual start and end of a rank.
#pragma once

#include <acl/acl.h>
#include <hccl/hccl.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#include "hccl_context.h"

#define CHECK(call)                                                                      \
    do {                                                                                 \
        if (int status = (call)) {                                                       \
            std::fprintf(stderr, "%s:%d: failed with %d\n", __FILE__, __LINE__, status); \
            std::exit(1);                                                                \
        }                                                                                \
    } while (0)

// No header of the SDK declares it.
extern "C" HcclResult HcclAllocComResourceByTiling(HcclComm, void* stream, void* tiling, void** context);

struct Rank {
    int id, count;
    aclrtStream stream;
    HcclComm comm;
    HcclDeviceContext* context;  // In device memory.
    char* window;                // This rank's. Every rank divides its own in the same way.
    size_t windowBytes;
};

inline Rank startRank(int* argc, char*** argv) {
    Rank rank;
    CHECK(MPI_Init(argc, argv));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank.id));
    CHECK(MPI_Comm_size(MPI_COMM_WORLD, &rank.count));
    CHECK(aclInit(nullptr));
    CHECK(aclrtSetDevice(rank.id));
    CHECK(aclrtCreateStream(&rank.stream));

    HcclRootInfo rootInfo;
    if (rank.id == 0) CHECK(HcclGetRootInfo(&rootInfo));
    CHECK(MPI_Bcast(&rootInfo, sizeof rootInfo, MPI_CHAR, 0, MPI_COMM_WORLD));
    CHECK(HcclCommInitRootInfo(rank.count, &rootInfo, rank.id, &rank.comm));

    char tiling[256] = {};
    HcclDeviceContext context;
    CHECK(HcclAllocComResourceByTiling(rank.comm, rank.stream, tiling, (void**)&rank.context));
    CHECK(aclrtMemcpy(&context, sizeof context, rank.context, sizeof context, ACL_MEMCPY_DEVICE_TO_HOST));
    rank.window = reinterpret_cast<char*>(context.windowsIn[rank.id]);
    rank.windowBytes = context.winSize;
    return rank;
}

inline void endRank(const Rank& rank) {
    CHECK(HcclCommDestroy(rank.comm));
    CHECK(aclrtDestroyStream(rank.stream));
    CHECK(aclrtResetDevice(rank.id));
    CHECK(aclFinalize());
    CHECK(MPI_Finalize());
}
