// PTO's communication instructions. `machine/staging.py`, `signals.py` and `dma.py` serve the requests.
#pragma once

#include <pto/pto-inst.hpp>

#include <type_traits>

namespace pto::comm {

enum class NotifyOp { AtomicAdd, Set };
enum class WaitCmp { EQ, NE, GT, GE, LT, LE };
enum class ReduceOp { Sum, Max, Min };
enum class DmaEngine { SDMA, URMA, RDMA };
enum class CollEngine { AIV, CCU };

using Signal = GlobalTensor<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;

template <int Rows, int Cols>
struct Signal2D : GlobalTensor<int32_t, pto::Shape<1, 1, 1, Rows, Cols>, pto::Stride<1, 1, 1, DYNAMIC, 1>> {
    Signal2D(int32_t* data, int64_t row_stride = Cols) : Signal2D::GlobalTensor(data, {}, {row_stride}) {}
};

template <class Tensor>
struct ParallelGroup {
    using value_type = Tensor;

    Tensor* tensors = nullptr;
    int nranks = 0;
    int rootIdx = -1;

    ParallelGroup() = default;
    ParallelGroup(Tensor* members, int count, int root) : tensors(members), nranks(count), rootIdx(root) {}
    static ParallelGroup Create(Tensor* members, int count, int root) { return {members, count, root}; }

    Tensor& operator[](int rank) const { return tensors[rank]; }
    int GetRootIdx() const { return rootIdx; }
};

namespace sdma {
inline constexpr uint32_t UB_ALIGN_SIZE = 256;
}

struct AsyncSession {
    uint64_t handle_ = 0;
};

struct AsyncEvent {
    uint64_t handle = 0;
    DmaEngine engine = DmaEngine::SDMA;

    bool valid() const { return handle != 0; }
    bool Wait(const AsyncSession& session) const {
        return drykernel::call<bool>("comm.complete", session.handle_, handle);
    }
    bool Test(const AsyncSession& session) const {
        return drykernel::call<bool>("comm.is_complete", session.handle_, handle);
    }
};

}  // namespace pto::comm

namespace drykernel::ascend {

// After its first tile, a staged transfer takes further tiles, an operation and events.
template <class T>
concept IsExtra = IsTile<std::remove_cvref_t<T>> || IsEvent<std::remove_cvref_t<T>> ||
                  std::is_enum_v<std::remove_cvref_t<T>>;

struct Extras {
    TileWire tiles[3];
    int num_tiles = 0, operation = 0;

    template <class... Each>
    DRYKERNEL_UNCHECKED Extras(int preset, Each&... each) : operation(preset) {
        static_assert((int(IsTile<std::remove_cv_t<Each>>) + ...) <= 3, "too many staging tiles");
        (take(each), ...);
    }

    template <class T>
    DRYKERNEL_UNCHECKED void take(T& extra) {
        if constexpr (IsTile<std::remove_cv_t<T>>) {
            tiles[num_tiles++] = extra.wire();
        } else if constexpr (std::is_enum_v<T>) {
            operation = int(extra);
        } else {
            extra.Wait();
        }
    }

    template <class... Arguments>
    DRYKERNEL_UNCHECKED pto::RecordEvent send(const char* name, Arguments... arguments) const {
        if (num_tiles == 1) call(name, arguments..., tiles[0].sent());
        if (num_tiles == 2) call(name, arguments..., tiles[0].sent(), tiles[1].sent());
        if (num_tiles == 3) call(name, arguments..., tiles[0].sent(), tiles[1].sent(), tiles[2].sent());
        return {};
    }
};

template <class A, class B>
constexpr void check_alike() {
    static_assert(std::is_same_v<std::remove_cv_t<typename A::RawDType>, std::remove_cv_t<typename B::RawDType>>,
                  "the tensors of a transfer must have one element type");
    static_assert(A::layout == B::layout, "the tensors of a transfer must have one layout");
}

template <pto::comm::CollEngine Engine, class Tensor, class Group>
int send_group(const Group& group) {
    check_alike<Tensor, typename Group::value_type>();
    if constexpr (Engine != pto::comm::CollEngine::AIV) call("refuse", "`CollEngine::CCU`");
    for (int rank = 0; rank < group.nranks; ++rank) call("comm.member", group.tensors[rank].wire().sent());
    return group.rootIdx;
}

template <pto::comm::DmaEngine Engine>
DRYKERNEL_INLINE void check_engine() {
    if constexpr (Engine == pto::comm::DmaEngine::URMA) call("refuse", "`DmaEngine::URMA`");
    if constexpr (Engine == pto::comm::DmaEngine::RDMA) call("refuse", "`DmaEngine::RDMA`");
}

template <class T>
concept IsGroup = requires(T group) { group.rootIdx; };

}  // namespace drykernel::ascend

namespace pto::comm {

template <AtomicType Atomic = AtomicType::AtomicNone, drykernel::ascend::IsTensor Target,
          drykernel::ascend::IsTensor Source, drykernel::ascend::IsTile Staging, drykernel::ascend::IsExtra... More>
RecordEvent TPUT(const Target& dst, const Source& src, Staging& tile, More&&... more) {
    drykernel::ascend::check_alike<Target, Source>();
    const drykernel::ascend::Extras extras(static_cast<int>(Atomic), tile, more...);
    return extras.send("comm.put", extras.operation, dst.wire().sent(), src.wire().sent());
}

template <drykernel::ascend::IsTensor Target, drykernel::ascend::IsTensor Source, drykernel::ascend::IsTile Staging,
          drykernel::ascend::IsExtra... More>
RecordEvent TGET(const Target& dst, const Source& src, Staging& tile, More&&... more) {
    drykernel::ascend::check_alike<Target, Source>();
    return drykernel::ascend::Extras(0, tile, more...).send("comm.get", dst.wire().sent(), src.wire().sent());
}

#define DRYKERNEL_COLLECTIVE(NAME, ...)                                                           \
    template <CollEngine Engine = CollEngine::AIV, drykernel::ascend::IsGroup Group,              \
              drykernel::ascend::IsTensor Tensor, drykernel::ascend::IsTile Staging,              \
              drykernel::ascend::IsExtra... More>                                                 \
    RecordEvent NAME(const Group& group, const Tensor& tensor, Staging& tile, More&&... more) {   \
        const drykernel::ascend::Extras extras(0, tile, more...);                                 \
        const int root = drykernel::ascend::send_group<Engine, Tensor>(group);                    \
        return extras.send(__VA_ARGS__, tensor.wire().sent());                                    \
    }

DRYKERNEL_COLLECTIVE(TGATHER, "comm.gather", root)
DRYKERNEL_COLLECTIVE(TSCATTER, "comm.scatter", root)
DRYKERNEL_COLLECTIVE(TBROADCAST, "comm.broadcast", root)
DRYKERNEL_COLLECTIVE(TREDUCE, "comm.reduce", root, extras.operation)
#undef DRYKERNEL_COLLECTIVE

template <drykernel::ascend::IsTensor Tensor, drykernel::ascend::IsEvent... Events>
void TNOTIFY(const Tensor& signal, int32_t value, NotifyOp operation, Events&... events) {
    drykernel::ascend::wait_all(events...);
    drykernel::call("comm.notify", signal.wire().sent(), value, operation);
}

template <drykernel::ascend::IsTensor Tensor, drykernel::ascend::IsEvent... Events>
void TWAIT(const Tensor& signal, int32_t value, WaitCmp comparison, Events&... events) {
    drykernel::ascend::wait_all(events...);
    drykernel::call("comm.wait", signal.wire().sent(), value, comparison);
}

template <drykernel::ascend::IsTensor Tensor, drykernel::ascend::IsEvent... Events>
bool TTEST(const Tensor& signal, int32_t value, WaitCmp comparison, Events&... events) {
    drykernel::ascend::wait_all(events...);
    return drykernel::call<bool>("comm.test", signal.wire().sent(), value, comparison);
}

// The workspace and the tuning arguments concern only the real engine.
template <DmaEngine Engine = DmaEngine::SDMA, drykernel::ascend::IsTile Scratch, class... Tuning>
bool BuildAsyncSession(Scratch& scratch, uint8_t*, AsyncSession& session, uint32_t = 0, const Tuning&...) {
    drykernel::ascend::check_engine<Engine>();
    session.handle_ = drykernel::call<uint64_t>("comm.session", scratch.wire().sent());
    return true;
}

#define DRYKERNEL_ASYNC(NAME)                                                                             \
    template <DmaEngine Engine = DmaEngine::SDMA, drykernel::ascend::IsTensor Target,                     \
              drykernel::ascend::IsTensor Source, drykernel::ascend::IsEvent... Events>                   \
    AsyncEvent NAME(const Target& dst, const Source& src, const AsyncSession& session, Events&... events) { \
        drykernel::ascend::check_alike<Target, Source>();                                                 \
        drykernel::ascend::check_engine<Engine>();                                                        \
        drykernel::ascend::wait_all(events...);                                                           \
        return {drykernel::call<uint64_t>("comm.start", #NAME, session.handle_, dst.wire().sent(),        \
                                          src.wire().sent()),                                             \
                Engine};                                                                                  \
    }

DRYKERNEL_ASYNC(TPUT_ASYNC)
DRYKERNEL_ASYNC(TGET_ASYNC)
#undef DRYKERNEL_ASYNC

}  // namespace pto::comm
