// Faulty: the last rank adds nothing. All is well ordered, so only `drykernel verify` can tell.
#include "../remote.hpp"
#include "all_reduce.hpp"

using namespace pto;

constexpr int BLOCKS = 2, TILE_ROWS = 32, TILE_BYTES = 64 * 1024;

template <typename T>
using Rows = GlobalTensor<T, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;

// The counter only grows, so this serves once. A second barrier would wait for twice as much.
AICORE inline void barrier(__gm__ HcclDeviceContext* context, __gm__ int32_t* arrivals) {
    int ranks = context->rankNum;
    pipe_barrier(PIPE_ALL);
    dsb(DSB_DDR);
    for (int peer = 0; peer < ranks; ++peer) {
        comm::Signal theirs(remote(context, arrivals, peer));
        comm::TNOTIFY(theirs, 1, comm::NotifyOp::AtomicAdd);
    }
    comm::Signal mine(arrivals);
    comm::TWAIT(mine, ranks * BLOCKS, comm::WaitCmp::GE);
}

template <typename T>
__global__ AICORE void allReduce(__gm__ HcclDeviceContext* context, __gm__ T* input, __gm__ T* sums,
                                 __gm__ int32_t* arrivals, __gm__ T* output, Problem problem) {
    constexpr int TILE_COLUMNS = TILE_BYTES / TILE_ROWS / sizeof(T);
    using Staging = Tile<TileType::Vec, T, TILE_ROWS, TILE_COLUMNS, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
    int ranks = context->rankNum, columns = problem.columns;
    Staging ping(TILE_ROWS, min(columns, TILE_COLUMNS)), pong(TILE_ROWS, min(columns, TILE_COLUMNS));
    TASSIGN(ping, 0);
    TASSIGN(pong, TILE_BYTES);

    for (int owner = get_block_idx(); owner < min(ranks, problem.rows); owner += BLOCKS) {
        int first = FIRST_ROW(problem.rows, ranks, owner);
        int rows = FIRST_ROW(problem.rows, ranks, owner + 1) - first;
        Rows<T> part(input + size_t(first) * columns, {rows, columns}, {columns});
        Rows<T> total(remote(context, sums, owner), {rows, columns}, {columns});
        if (context->rankId + 1 < context->rankNum)
            comm::TPUT<AtomicType::AtomicAdd>(total, part, ping, pong);
    }

    barrier(context, arrivals);

    for (int owner = get_block_idx(); owner < min(ranks, problem.rows); owner += BLOCKS) {
        int first = FIRST_ROW(problem.rows, ranks, owner);
        int rows = FIRST_ROW(problem.rows, ranks, owner + 1) - first;
        Rows<T> total(remote(context, sums, owner), {rows, columns}, {columns});
        Rows<T> part(output + size_t(first) * columns, {rows, columns}, {columns});
        comm::TGET(part, total, ping, pong);
    }
}

template <typename T>
void launchAllReduce(HcclDeviceContext* context, T* input, T* sums, int32_t* arrivals, T* output,
                     Problem problem, void* stream) {
    allReduce<T><<<BLOCKS, nullptr, stream>>>(context, input, sums, arrivals, output, problem);
}

template void launchAllReduce(HcclDeviceContext*, half*, half*, int32_t*, half*, Problem, void*);
template void launchAllReduce(HcclDeviceContext*, float*, float*, int32_t*, float*, Problem, void*);
template void launchAllReduce(HcclDeviceContext*, int32_t*, int32_t*, int32_t*, int32_t*, Problem, void*);
