// C = A B on the cube, float16 into float32. Each block makes one tile of C, a slice of K at a time.
#include <acl/acl.h>

#include <cstdio>
#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int M = 64, K = 128, N = 96, TILE = 32;

template <typename T, int width>
using Part = GlobalTensor<T, Shape<1, 1, 1, TILE, TILE>, Stride<1, 1, 1, width, 1>>;
using Staged = Tile<TileType::Mat, half, TILE, TILE, BLayout::ColMajor, TILE, TILE, SLayout::RowMajor>;

AICORE inline void handOver(pipe_t from, pipe_t to) {
    set_flag(from, to, EVENT_ID0);
    wait_flag(from, to, EVENT_ID0);
}

__global__ AICORE void matmul(__gm__ half* a, __gm__ half* b, __gm__ float* c) {
#if defined(__DAV_CUBE__)
    int row = get_block_idx() / (N / TILE) * TILE, column = get_block_idx() % (N / TILE) * TILE;
    Staged stagedA, stagedB;
    TileLeft<half, TILE, TILE> left;
    TileRight<half, TILE, TILE> right;
    TileAcc<float, TILE, TILE> sum;
    TASSIGN(stagedA, 0);
    TASSIGN(stagedB, TILE * TILE * sizeof(half));
    TASSIGN(left, 0);
    TASSIGN(right, 0);
    TASSIGN(sum, 0);

    for (int k = 0; k < K; k += TILE) {
        Part<half, K> partA(a + row * K + k);
        Part<half, N> partB(b + k * N + column);
        TLOAD(stagedA, partA);
        TLOAD(stagedB, partB);
        handOver(PIPE_MTE2, PIPE_MTE1);
        TMOV(left, stagedA);
        TMOV(right, stagedB);
        handOver(PIPE_MTE1, PIPE_MTE2);
        handOver(PIPE_MTE1, PIPE_M);
        if (k == 0) {
            TMATMUL(sum, left, right);
        } else {
            TMATMUL_ACC(sum, sum, left, right);
        }
        handOver(PIPE_M, PIPE_MTE1);
    }
    handOver(PIPE_M, PIPE_FIX);
    Part<float, N> partC(c + row * N + column);
    TSTORE(partC, sum);
#endif
}

static half a[M * K], b[K * N];
static float c[M * N];

int main() {
    // Small whole numbers, so that every sum is exact.
    for (int i = 0; i < M * K; ++i) a[i] = half(i * 7 % 11 - 5);
    for (int i = 0; i < K * N; ++i) b[i] = half(i * 5 % 13 - 6);

    aclrtStream stream;
    half *deviceA, *deviceB;
    float* deviceC;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtMalloc((void**)&deviceA, sizeof a, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&deviceB, sizeof b, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&deviceC, sizeof c, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(deviceA, sizeof a, a, sizeof a, ACL_MEMCPY_HOST_TO_DEVICE);
    aclrtMemcpy(deviceB, sizeof b, b, sizeof b, ACL_MEMCPY_HOST_TO_DEVICE);

    matmul<<<(M / TILE) * (N / TILE), nullptr, stream>>>(deviceA, deviceB, deviceC);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(c, sizeof c, deviceC, sizeof c, ACL_MEMCPY_DEVICE_TO_HOST);

    int wrong = 0;
    for (int i = 0; i < M * N; ++i) {
        float expected = 0;
        for (int k = 0; k < K; ++k) expected += float(a[i / N * K + k]) * float(b[k * N + i % N]);
        wrong += c[i] != expected;
    }
    std::printf("%s\n", wrong ? "FAIL" : "PASS");

    aclrtFree(deviceA);
    aclrtFree(deviceB);
    aclrtFree(deviceC);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
    return wrong != 0;
}
