// `pto::Event`: a flag of its own between the pipes of two operations. Also the barrier `SYNCALL`.
#pragma once

#include <drykernel/builtins.h>
#include <drykernel/request.h>

namespace pto {

enum class Op {
    TLOAD, TSTORE_VEC, TSTORE_ACC, TMATMUL, TMOV_M2L, TMOV_M2R, TMOV_M2B, TMOV_M2S, TCI,
    // The vector pipe runs the rest.
    TMOV, TADD, TSUB, TMUL, TDIV, TMAX, TMIN, TCVT, TEXP, TLOG, TSQRT, TRSQRT, TRECIP, TABS, TNEG, TRELU,
    TADDS, TSUBS, TMULS, TDIVS, TMAXS, TMINS, TFILLPAD, TFILLPAD_INPLACE, TFILLPAD_EXPAND, TRESHAPE, TGATHER,
    TEXPANDS, TROWEXPAND, TCOLEXPAND, TROWSUM, TROWMAX, TROWMIN, TCOLSUM, TCOLMAX, TCOLMIN,
    TROWEXPANDADD, TROWEXPANDSUB, TROWEXPANDMUL, TROWEXPANDDIV,
    TCOLEXPANDADD, TCOLEXPANDSUB, TCOLEXPANDMUL, TCOLEXPANDDIV, TAXPY, TTRANS, TCMPS, TSEL,
};

// What every instruction returns. Assigning it to an event records that event.
struct RecordEvent {};

}  // namespace pto

namespace drykernel::ascend {

constexpr pipe_t pipe_of(pto::Op op) {
    using enum pto::Op;
    switch (op) {
        case TLOAD: return PIPE_MTE2;
        case TSTORE_VEC: return PIPE_MTE3;
        case TSTORE_ACC: case TMOV_M2S: return PIPE_FIX;
        case TMATMUL: return PIPE_M;
        case TMOV_M2L: case TMOV_M2R: case TMOV_M2B: return PIPE_MTE1;
        case TCI: return PIPE_S;
        default: return PIPE_V;
    }
}

template <class T>
concept IsEvent = requires { T::source_pipe_; };

template <class... Events>
DRYKERNEL_INLINE void wait_all(Events&... events) {
    (events.Wait(), ...);
}

}  // namespace drykernel::ascend

namespace pto {

template <Op Source, Op Target>
struct Event {
    static constexpr pipe_t source_pipe_ = drykernel::ascend::pipe_of(Source);
    static constexpr pipe_t target_pipe_ = drykernel::ascend::pipe_of(Target);

    Event() = default;
    Event(RecordEvent) { Record(); }
    Event& operator=(RecordEvent) { return Record(); }

    Event& Record() {
#ifndef __PTO_AUTO__
        if constexpr (source_pipe_ != target_pipe_) {
            drykernel::ascend::record_event(source_pipe_, target_pipe_, identity_);
        }
#endif
        return *this;
    }

    Event& Wait() {
#ifndef __PTO_AUTO__
        if constexpr (source_pipe_ != target_pipe_) {
            drykernel::ascend::await_event(source_pipe_, target_pipe_, identity_);
        } else if constexpr (source_pipe_ != PIPE_S) {
            pipe_barrier(source_pipe_);
        }
#endif
        return *this;
    }

    // Names its flag. A copy stands for the same flag.
    uint64_t identity_ = uint64_t(this);
};

template <drykernel::ascend::IsEvent... Events>
void TSYNC(Events&... events) {
    drykernel::ascend::wait_all(events...);
}

template <Op Operation>
void TSYNC() {
    Event<Operation, Operation>().Wait();
}

enum class SyncCoreType { AIVOnly, AICOnly, Mix };

template <SyncCoreType Cores = SyncCoreType::AIVOnly>
void SYNCALL() {
    drykernel::ascend::sync_all(int(Cores));
}

}  // namespace pto
