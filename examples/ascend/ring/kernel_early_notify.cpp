// Faulty: the signal is sent while the last rows of the put may still be on their way.
#include "../remote.hpp"
#include "ring.hpp"

using namespace pto;
using Numbers = GlobalTensor<float, Shape<1, 1, 1, ROWS, COLUMNS>, Stride<COUNT, COUNT, COUNT, COLUMNS, 1>>;

__global__ AICORE void ring(__gm__ HcclDeviceContext* context, __gm__ float* send, __gm__ float* inbox,
                            __gm__ int32_t* arrived, __gm__ float* result) {
    int next = (context->rankId + 1) % context->rankNum;
    Numbers mine(send), theirs(remote(context, inbox, next)), received(inbox), collected(result);
    comm::Signal theirFlag(remote(context, arrived, next)), myFlag(arrived);
    Tile<TileType::Vec, float, 1, COLUMNS> row;
    Tile<TileType::Vec, float, ROWS, COLUMNS> all;
    TASSIGN(row, 0);
    TASSIGN(all, 1024);

    comm::TPUT(theirs, mine, row);
    comm::TNOTIFY(theirFlag, 1, comm::NotifyOp::AtomicAdd);

    comm::TWAIT(myFlag, 1, comm::WaitCmp::GE);
    TLOAD(all, received);
    set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
    TSTORE(collected, all);
}

void launchRing(HcclDeviceContext* context, float* send, float* inbox, int32_t* arrived, float* result,
                void* stream) {
    ring<<<1, nullptr, stream>>>(context, send, inbox, arrived, result);
}
