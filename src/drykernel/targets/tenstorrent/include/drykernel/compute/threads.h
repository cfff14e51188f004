// The three threads of a compute kernel, and what passes between them: pages, Dst and mail.
//
// Every thread runs every call, and takes its own part in it. Which thread this is comes from a constant
// that `bound.h` defines later, so that one precompiled header serves all three.
#pragma once

#include <drykernel/compute/names.h>

#define ALWI inline __attribute__((always_inline))

namespace drykernel::compute {

extern const ckernel::ThreadId this_thread;

template <class... Arguments>
DRYKERNEL_INLINE void unpack(const char* request, Arguments... arguments) {
    if (this_thread == ckernel::UnpackThreadId) call(request, arguments...);
}

template <class... Arguments>
DRYKERNEL_INLINE void math(const char* request, Arguments... arguments) {
    if (this_thread == ckernel::MathThreadId) call(request, arguments...);
}

template <class... Arguments>
DRYKERNEL_INLINE void pack(const char* request, Arguments... arguments) {
    if (this_thread == ckernel::PackThreadId) call(request, arguments...);
}

inline constexpr int no_cb = -1;

// The last parameter of most inits, for the vendor's own diagnostics. Ours find the line by themselves.
using CallLine = uint32_t;

// The first of a call's template arguments that has type T. Releases differ on their order and number.
template <class T>
constexpr T option(T otherwise) {
    return otherwise;
}

template <class T, class First, class... Rest>
constexpr T option(T otherwise, First first, Rest... rest) {
    if constexpr (__is_same(T, First)) {
        return first;
    } else {
        return option(otherwise, rest...);
    }
}

// What the unpack thread works out, on all three threads.
template <class Find>
uint32_t from_unpack(Find find) {
    if (this_thread != ckernel::UnpackThreadId)
        return call<uint32_t>("mailbox_read", ckernel::UnpackThreadId);
    uint32_t value = find();
    call("mailbox_write", ckernel::MathThreadId, value);
    call("mailbox_write", ckernel::PackThreadId, value);
    return value;
}

}  // namespace drykernel::compute

namespace ckernel {

namespace engine = drykernel::compute;

inline void cb_wait_front(uint32_t cb, uint32_t pages) { engine::unpack("cb_wait_front", cb, pages); }
inline void cb_pop_front(uint32_t cb, uint32_t pages) { engine::unpack("cb_pop_front", cb, pages); }
inline void cb_reserve_back(uint32_t cb, uint32_t pages) { engine::pack("cb_reserve_back", cb, pages); }
inline void cb_push_back(uint32_t cb, uint32_t pages) { engine::pack("cb_push_back", cb, pages); }

inline void tile_regs_acquire() { engine::math("tile_regs_acquire"); }
inline void tile_regs_wait() { engine::pack("tile_regs_wait"); }

template <auto...>
void tile_regs_commit() {
    engine::math("tile_regs_commit");
}

template <auto...>
void tile_regs_release() {
    engine::pack("tile_regs_release");
}

inline void acquire_dst() {
    tile_regs_acquire();
    tile_regs_wait();
}

template <auto...>
void release_dst() {
    tile_regs_commit();
    tile_regs_release();
}

inline void mailbox_write(uint8_t thread, uint32_t value) { drykernel::call("mailbox_write", thread, value); }
inline uint32_t mailbox_read(uint8_t thread) { return drykernel::call<uint32_t>("mailbox_read", thread); }

inline uint32_t get_tile_address(uint32_t cb, uint32_t tile) {
    return engine::from_unpack([=] { return drykernel::call<uint32_t>("unpack_tile_address", cb, tile); });
}

inline uint32_t read_tile_value(uint32_t cb, uint32_t tile, uint32_t word) {
    return engine::from_unpack(
        [=] { return drykernel::call<const uint32_t*>("unpack_tile_address", cb, tile)[word]; });
}

// These wait for work that a thread has issued, which here is done by the time its call returns.
inline void dummy_unpack(uint32_t) {}
inline void dummy_pack(uint32_t) {}
inline void tensix_sync() {}

constexpr uint32_t get_operand_id(uint32_t cb) { return cb; }
constexpr uint32_t get_output_id(uint32_t cb) { return cb; }

}  // namespace ckernel
