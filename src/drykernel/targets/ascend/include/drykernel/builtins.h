// What the Ascend compiler gives every source without an include: qualifiers, pipes, flags and barriers.
//
// It includes only what is cheap to compile. `machine/services.py` serves the requests.
#pragma once

#include <drykernel/request.h>
#include <stddef.h>
#include <stdint.h>

#define __global__
#define __aicore__
#define __gm__
#define __ubuf__
#define __cbuf__
#define AICORE
#define PTO_INTERNAL inline
#define PTO_INLINE inline

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
// The fixed type lets any integer be cast to it, so that one out of range can be reported.
enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum { CACHELINE_OUT = 2 };
enum { DSB_DDR = 1 };

// The machine fills this in whenever it switches to a core: block, blocks, sub-block, sub-blocks.
extern "C" {
__attribute__((weak, used, visibility("default"))) int64_t drykernel_position[4];
#ifdef __PTO_AUTO__
__attribute__((weak, used, visibility("default"))) int64_t drykernel_auto_mode;
#endif
}

namespace drykernel::ascend {

// In a namespace, so that a program may declare these names itself.
namespace common_names {

inline constexpr const int64_t& block_idx = drykernel_position[0];
inline constexpr const int64_t& block_num = drykernel_position[1];

// With two type parameters these lose to `std::min` and to a program's own, and never tie with them.
template <class A, class B>
constexpr auto min(const A& a, const B& b) {
    return b < a ? b : a;
}

template <class A, class B>
constexpr auto max(const A& a, const B& b) {
    return a < b ? b : a;
}

}  // namespace common_names

// A flag of its own for each `key`, apart from the eight that programs name.
DRYKERNEL_INLINE void record_event(pipe_t source, pipe_t target, uint64_t key) {
    call("record_event", source, target, key);
}

DRYKERNEL_INLINE void await_event(pipe_t source, pipe_t target, uint64_t key) {
    call("await_event", source, target, key);
}

// 0 for the vector cores, 1 for the cube cores, 2 for both.
DRYKERNEL_INLINE void sync_all(int cores) { call("sync_all", cores); }

}  // namespace drykernel::ascend

using namespace drykernel::ascend::common_names;

DRYKERNEL_INLINE int64_t get_block_idx() { return drykernel_position[0]; }
DRYKERNEL_INLINE int64_t get_block_num() { return drykernel_position[1]; }
DRYKERNEL_INLINE int64_t get_subblockid() { return drykernel_position[2]; }
DRYKERNEL_INLINE int64_t get_subblockdim() { return drykernel_position[3]; }

DRYKERNEL_INLINE void set_flag(pipe_t source, pipe_t target, int64_t id) {
    drykernel::call("set_flag", source, target, id);
}

DRYKERNEL_INLINE void wait_flag(pipe_t source, pipe_t target, int64_t id) {
    drykernel::call("wait_flag", source, target, id);
}

DRYKERNEL_INLINE void pipe_barrier(pipe_t pipe) { drykernel::call("pipe_barrier", pipe); }

DRYKERNEL_INLINE void dcci(const volatile void*, uint64_t, uint64_t = CACHELINE_OUT) { drykernel::call("dcci"); }
DRYKERNEL_INLINE void dsb(uint64_t) { drykernel::call("dsb"); }

DRYKERNEL_INLINE void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    drykernel::call("ffts_cross_core_sync", pipe, message);
}

DRYKERNEL_INLINE void wait_flag_dev(int64_t id) { drykernel::call("wait_flag_dev", id); }
DRYKERNEL_INLINE void set_intra_block(pipe_t pipe, int64_t id) { drykernel::call("set_intra_block", pipe, id); }
DRYKERNEL_INLINE void wait_intra_block(pipe_t pipe, int64_t id) { drykernel::call("wait_intra_block", pipe, id); }

// These set up, or restore, the only state that is modelled.
DRYKERNEL_INLINE void set_ffts_base_addr(uint64_t) {}
DRYKERNEL_INLINE void set_mask_norm() {}
DRYKERNEL_INLINE void set_atomic_none() {}

DRYKERNEL_INLINE void set_vector_mask(uint64_t high, uint64_t low) {
    if (~high || ~low) drykernel::call("refuse", "`set_vector_mask` with a mask other than (-1, -1)");
}
