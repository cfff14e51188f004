// One program for many host tests: its argument chooses the case.
//
// A comment `expect CASE` marks each line that the case's finding points at.
#include <pthread.h>
#include <unistd.h>

#include <cstring>

#include "../../../../examples/ascend/common.hpp"

extern "C" HcclResult HcomGetL0TopoTypeEx(const char*, int*, int);
extern "C" HcclResult HcomGetCommHandleByGroup(const char*, HcclComm*);

#define CASE(name) if (!std::strcmp(argv[1], name))
#define REQUIRE(condition) CHECK(!(condition))
#define PUT(where, value, stream) put<<<1, nullptr, stream>>>(where, value)

constexpr auto ANY = ACL_MEMCPY_DEFAULT;
static int runs;

__global__ AICORE void put(__gm__ int* where, int value) {
    if (where) *where = value;
    dcci(where, ENTIRE_DATA_CACHE);
}

template <typename T>
static __global__ AICORE void sized(__gm__ int* where, T) {
    *where = sizeof(T);
    dcci(where, ENTIRE_DATA_CACHE);
}

__global__ AICORE void onlyOnA5(__gm__ int* where) {
    set_mask_norm();
#ifdef __DAV_C310__
    *where = __CCE_AICORE__;
    dcci(where, ENTIRE_DATA_CACHE);
#endif
}

static int fetch(const int* device) {
    int value = -1;
    CHECK(aclrtMemcpy(&value, 4, device, 4, ANY));
    return value;
}

int main(int argc, char** argv) {
    Rank rank = startRank(&argc, &argv);
    aclrtStream stream = rank.stream, other;
    aclrtEvent event;
    int *device, *pinned, value = 7;
    CHECK(aclrtCreateStream(&other));
    CHECK(aclrtCreateEvent(&event));
    aclrtMalloc((void**)&device, 64, ACL_MEM_MALLOC_HUGE_FIRST);  // expect dereference, overrun, padding
    CHECK(aclrtMallocHost((void**)&pinned, 64));
    CHECK(aclrtMemset(device, 64, 0, 64));

    CASE("own state") {
        std::srand(5);
        int first = std::rand();
        std::srand(5);
        ++runs;
        std::printf("rank %d", rank.id);
        MPI_Barrier(MPI_COMM_WORLD);
        REQUIRE(std::rand() == first && std::atoi(std::getenv("PMI_RANK")) == rank.id);
        std::printf(" ran %d time\n", runs);
        REQUIRE(getopt(argc - 1, argv + 1, "v") == 'v');
    }
    CASE("mpi") {
        int sum = rank.id + 1, all[64];
        double most, mine = rank.id / 2.0;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Reduce(&mine, &most, 1, MPI_DOUBLE, MPI_MAX, 1, MPI_COMM_WORLD);
        MPI_Allgather(&rank.id, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
        REQUIRE(sum == 6 && (rank.id != 1 || most == 1.0) && all[0] == 0 && all[2] == 2);
    }
    CASE("queries") {
        char name[128];
        int topology;
        uint32_t id, size;
        HcclComm found;
        CHECK(HcclGetCommName(rank.comm, name) || HcclGetRankId(rank.comm, &id));
        CHECK(HcclGetRankSize(rank.comm, &size) || HcomGetL0TopoTypeEx(name, &topology, 0));
        CHECK(HcomGetCommHandleByGroup(name, &found));
        REQUIRE(id == rank.id && size == rank.count && topology == 1 && found == rank.comm);
        REQUIRE(aclInit(nullptr) == 100002 && aclFloat16ToFloat(aclFloatToFloat16(1.5f)) == 1.5f);
        std::printf("%zu\n", rank.windowBytes);
    }
    CASE("launches") {
        PUT(device, 3, nullptr);
        put<<<1, nullptr, nullptr>>>(NULL, 0);
        sized<<<1, nullptr, nullptr>>>(device + 1, 'c');
        sized<double><<<1, nullptr, nullptr>>>(device + 2, 1);
        CHECK(aclrtSynchronizeDevice());
        CHECK(aclrtMemcpy(pinned, 64, device, 12, ANY));
        REQUIRE(pinned[0] == 3 && pinned[1] == 1 && pinned[2] == 8);
    }
#ifndef __CCE_AICORE__
    CASE("host pass only") {
        sized<<<1, nullptr, stream>>>(device, half(1));
        CHECK(aclrtSynchronizeStream(stream));
        REQUIRE(fetch(device) == 2);
    }
#endif
    CASE("events") {
        *pinned = 9;
        CHECK(aclrtMemcpyAsync(device, 4, pinned, 4, ANY, stream));
        CHECK(aclrtRecordEvent(event, stream));
        CHECK(aclrtStreamWaitEvent(other, event));
        CHECK(aclrtMemcpyAsync(device + 1, 4, device, 4, ANY, other));
        CHECK(aclrtMemcpyAsync(pinned + 1, 4, device + 1, 4, ANY, other));
        CHECK(aclrtSynchronizeStream(other));
        pinned[0] += pinned[1];
        REQUIRE(pinned[0] == 18);
    }
    CASE("unpinned copy") {
        PUT(device, 4, stream);
        CHECK(aclrtMemcpyAsync(&value, 4, device, 4, ANY, stream));
        REQUIRE(value == 4);
    }
    CASE("hccl barrier") {
        HcclDeviceContext context;
        CHECK(aclrtMemcpy(&context, sizeof context, rank.context, sizeof context, ANY));
        CHECK(aclrtMemsetAsync(rank.window, 4, rank.id, 4, stream));
        CHECK(HcclBarrier(rank.comm, stream));
        CHECK(aclrtSynchronizeStream(stream));
        REQUIRE(fetch((int*)context.windowsIn[1]) == 0x01010101);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CASE("sleeps") {
        if (rank.id == 2) setenv("RANK_2_WAS_HERE", "1", 1);
        while (!std::getenv("RANK_2_WAS_HERE")) usleep(10);
        MPI_Barrier(MPI_COMM_WORLD);
        unsetenv("RANK_2_WAS_HERE");
    }
    CASE("a5") {
        onlyOnA5<<<1, nullptr, stream>>>(device);  // expect a5
        CHECK(aclrtSynchronizeStream(stream));
        REQUIRE(fetch(device) == 310);
    }

    CASE("dereference") value = *device;                                          // expect dereference
    CASE("overrun") aclrtMemset(device + 9, 64, 0, 64);                           // expect overrun
    CASE("padding") aclrtMemset(device + 8, 64, 0, 64);                           // expect padding
    CASE("no room") aclrtMemcpy(&value, 4, device, 8, ANY);                       // expect no room
    CASE("null copy") aclrtMemcpy(nullptr, 4, device, 4, ANY);                    // expect null copy
    CASE("wrong free") aclrtFree(pinned);                                         // expect wrong free
    CASE("no bytes") aclrtMalloc((void**)&device, 0, ACL_MEM_MALLOC_HUGE_FIRST);  // expect no bytes
    CASE("no such device") aclrtSetDevice(99);                                    // expect no such device
    CASE("freed") {
        aclrtFree(device);                       // expect freed
        aclrtMemcpy(&value, 4, device, 4, ANY);  // expect freed
    }
    CASE("freed pinned") {
        aclrtFreeHost(pinned);  // expect freed pinned
        value = *pinned;        // expect freed pinned
    }
    CASE("freed early") {
        PUT(device, 1, stream);  // expect freed early
        aclrtFree(device);       // expect freed early
    }
    CASE("pinned early") {
        aclrtMemcpyAsync(pinned, 4, device, 4, ANY, stream);  // expect pinned early
        value = *pinned;                                      // expect pinned early
    }
    CASE("pinned reused") {
        aclrtMemcpyAsync(device, 4, pinned, 4, ANY, stream);  // expect pinned reused
        *pinned = 1;                                          // expect pinned reused
    }
    CASE("two streams") {
        aclrtMemsetAsync(device, 4, 1, 4, stream);  // expect two streams
        aclrtMemsetAsync(device, 4, 2, 4, other);   // expect two streams
        aclrtSynchronizeDevice();
    }
    CASE("dead stream") {
        aclrtDestroyStream(other);  // expect dead stream
        PUT(device, 1, other);      // expect dead stream
    }
    CASE("dead communicator") {
        HcclCommDestroy(rank.comm);      // expect dead communicator
        HcclBarrier(rank.comm, stream);  // expect dead communicator
        return MPI_Finalize();
    }
    CASE("never awaited") {
        PUT(device, 1, stream);  // expect never awaited
        return MPI_Finalize();
    }
    CASE("unshared root info") {
        HcclRootInfo info = {};
        HcclCommInitRootInfo(rank.count, &info, rank.id, &rank.comm);  // expect unshared root info
    }
    CASE("two roots") MPI_Bcast(&value, 1, MPI_INT, rank.id, MPI_COMM_WORLD);  // expect two roots
    CASE("skipped barrier") {
        if (rank.id) MPI_Barrier(MPI_COMM_WORLD);  // expect skipped barrier
        return MPI_Finalize();                     // expect skipped barrier
    }
    CASE("leaves") {
        if (rank.id == 1) return std::atoi(argv[2]);
        MPI_Barrier(MPI_COMM_WORLD);  // expect leaves
    }
    CASE("crashes") if (rank.id == 1) value = *(volatile int*)nullptr;  // expect crashes
    CASE("aborts") if (rank.id == 1) MPI_Abort(MPI_COMM_WORLD, 5);      // expect aborts
    CASE("forks") fork();                                               // expect forks

    CASE("threads") {
        pthread_t thread;
        pthread_create(
            &thread, nullptr, [](void*) -> void* { return aclrtSetDevice(0), nullptr; }, nullptr);
        pthread_join(thread, nullptr);
        aclrtSynchronizeDevice();  // expect threads
    }

    runs += value;
    endRank(rank);
    CASE("one fails") return rank.id == 1 ? 6 : 0;
}
