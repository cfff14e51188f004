// Each rank sends its numbers to the next, and checks those that it gets from the one before.
#include "../common.hpp"
#include "ring.hpp"

int main(int argc, char** argv) {
    Rank rank = startRank(&argc, &argv);
    float numbers[COUNT];
    constexpr size_t BYTES = sizeof numbers;
    auto* inbox = reinterpret_cast<float*>(rank.window);
    auto* arrived = reinterpret_cast<int32_t*>(rank.window + BYTES);
    float *send, *result;
    CHECK(aclrtMalloc((void**)&send, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMalloc((void**)&result, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));

    for (int i = 0; i < COUNT; ++i) numbers[i] = rank.id * 1000 + i;
    CHECK(aclrtMemcpy(send, BYTES, numbers, BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclrtMemset(arrived, sizeof *arrived, 0, sizeof *arrived));
    CHECK(MPI_Barrier(MPI_COMM_WORLD));

    launchRing(rank.context, send, inbox, arrived, result, rank.stream);
    CHECK(aclrtSynchronizeStream(rank.stream));
    CHECK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK(aclrtMemcpy(numbers, BYTES, result, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));

    int previous = (rank.id + rank.count - 1) % rank.count, wrong = 0;
    for (int i = 0; i < COUNT; ++i) wrong += numbers[i] != previous * 1000 + i;
    std::printf("Rank %d: %s\n", rank.id, wrong ? "FAIL" : "PASS");

    CHECK(aclrtFree(send));
    CHECK(aclrtFree(result));
    endRank(rank);
    return wrong != 0;
}
