// The free functions of a data-movement kernel: circular buffers, transfers, barriers and semaphores.
//
// Template arguments that only tune the device's code (tracing, command buffers, packet sizes) are ignored.
#pragma once

inline void cb_reserve_back(int32_t cb, int32_t pages) { drykernel::call("cb_reserve_back", cb, pages); }
inline void cb_push_back(int32_t cb, int32_t pages) { drykernel::call("cb_push_back", cb, pages); }
inline void cb_wait_front(int32_t cb, int32_t pages) { drykernel::call("cb_wait_front", cb, pages); }
inline void cb_pop_front(int32_t cb, int32_t pages) { drykernel::call("cb_pop_front", cb, pages); }
inline bool cb_pages_reservable_at_back(int32_t cb, int32_t pages) {
    return drykernel::call<bool>("cb_pages_reservable", cb, pages);
}
inline bool cb_pages_available_at_front(int32_t cb, int32_t pages) {
    return drykernel::call<bool>("cb_pages_available", cb, pages);
}
inline uint32_t get_write_ptr(uint32_t cb) { return drykernel::call<uint32_t>("cb_write_pointer", cb); }
inline uint32_t get_read_ptr(uint32_t cb) { return drykernel::call<uint32_t>("cb_read_pointer", cb); }

constexpr uint8_t write_cmd_buf = 0, read_cmd_buf = 1, write_reg_cmd_buf = 2, write_at_cmd_buf = 3;
enum class InlineWriteDst : uint8_t { DEFAULT, L1, REG };

#define TENSIX_NOC uint8_t noc = tensix::own_noc
#define TENSIX_CHANNEL uint32_t channel = NOC_UNICAST_WRITE_VC

namespace tensix {

constexpr int ANY_TRID = -1;

// What a `set_state` call leaves in a command buffer for the `with_state` calls that follow.
struct Command {
    uint64_t remote;
    uint32_t size, channel, value;

    uint64_t at(uint32_t address) const { return remote >> 32 << 32 | address; }
};
inline Command read_state[NUM_NOCS], write_state[NUM_NOCS], inline_state[NUM_NOCS];

inline void write(uint8_t noc, uint32_t source, uint64_t target, uint32_t size, uint32_t channel, bool posted,
                  int trid = ANY_TRID) {
    drykernel::call("noc_write", noc, source, target, size, channel, posted, trid);
}

inline void multicast(uint8_t noc, uint32_t source, uint64_t target, uint32_t size, uint32_t num_dests,
                      bool loopback, bool posted = false) {
    drykernel::call("noc_multicast", noc, source, target, size, num_dests, loopback, posted);
}

inline void wait_for_word(volatile uint32_t* word, uint32_t value, bool at_least) {
    if (drykernel::call<bool>("semaphore_wait", word, value, at_least)) {
        [[maybe_unused]] uint32_t seen = *word;
    }
}

}  // namespace tensix

// Reads

template <uint32_t = 0, bool = true>
void noc_async_read(uint64_t source, uint32_t target, uint32_t size, TENSIX_NOC, uint32_t = 0) {
    drykernel::call("noc_read", noc, source, target, size);
}

template <bool = true>
void noc_async_read_one_packet(uint64_t source, uint32_t target, uint32_t size, TENSIX_NOC, uint32_t = 0) {
    noc_async_read(source, target, size, noc);
}

template <bool = false>
void noc_async_read_one_packet_set_state(uint64_t source, uint32_t size, uint32_t = 0, TENSIX_NOC) {
    tensix::read_state[noc] = {source, size};
}

template <bool = true, bool = false>
void noc_async_read_one_packet_with_state(uint32_t source, uint32_t target, uint32_t = 0, TENSIX_NOC) {
    noc_async_read(tensix::read_state[noc].at(source), target, tensix::read_state[noc].size, noc);
}

inline void noc_async_read_set_state(uint64_t source, TENSIX_NOC) { tensix::read_state[noc].remote = source; }

template <bool = true, bool = false>
void noc_async_read_with_state(uint32_t source, uint32_t target, uint32_t size, TENSIX_NOC) {
    noc_async_read(tensix::read_state[noc].at(source), target, size, noc);
}

inline void noc_async_read_set_trid(uint32_t trid = 0, TENSIX_NOC) {
    drykernel::call("noc_set_trid", noc, trid, false);
}

template <bool = false, bool = false>
void noc_async_read_one_packet_with_state_with_trid(uint32_t base, uint32_t source, uint32_t target,
                                                    uint32_t trid = 0, TENSIX_NOC) {
    noc_async_read_set_trid(trid, noc);
    noc_async_read_one_packet_with_state(base + source, target, 0, noc);
}

template <class Generator, bool = true>
void noc_async_read_page(uint32_t page, const Generator& from, uint32_t target, uint32_t offset = 0,
                         TENSIX_NOC) {
    noc_async_read(from.get_noc_addr(page, offset, noc), target, tensix::page_bytes(from), noc);
}

template <class Generator>
void noc_async_read_tile(uint32_t page, const Generator& from, uint32_t target, uint32_t offset = 0,
                         TENSIX_NOC) {
    noc_async_read_page(page, from, target, offset, noc);
}

// Writes

template <uint32_t = 0, bool = true, bool posted = false>
void noc_async_write(uint32_t source, uint64_t target, uint32_t size, TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::write(noc, source, target, size, channel, posted);
}

template <bool = true, bool posted = false>
void noc_async_write_one_packet(uint32_t source, uint64_t target, uint32_t size, TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::write(noc, source, target, size, channel, posted);
}

template <bool = false>
void noc_async_write_one_packet_set_state(uint64_t target, uint32_t size, TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::write_state[noc] = {target, size, channel};
}

template <bool posted = false>
void noc_async_write_one_packet_with_state(uint32_t source, uint32_t target, TENSIX_NOC) {
    const tensix::Command& state = tensix::write_state[noc];
    tensix::write(noc, source, state.at(target), state.size, state.channel, posted);
}

template <bool = false>
void noc_async_write_set_state(uint64_t target, TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::write_state[noc] = {target, 0, channel};
}

template <bool posted = false, bool = true, bool = false>
void noc_async_write_with_state(uint32_t source, uint32_t target, uint32_t size, TENSIX_NOC) {
    const tensix::Command& state = tensix::write_state[noc];
    tensix::write(noc, source, state.at(target), size, state.channel, posted);
}

inline void noc_async_write_set_trid(uint32_t trid = 0, TENSIX_NOC) {
    drykernel::call("noc_set_trid", noc, trid, true);
}

template <bool = true, bool posted = false>
void noc_async_write_one_packet_with_trid(uint32_t source, uint64_t target, uint32_t size, uint32_t trid,
                                          uint8_t = 0, TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::write(noc, source, target, size, channel, posted, trid);
}

template <class Generator, bool = true, bool posted = false>
void noc_async_write_page(uint32_t page, const Generator& to, uint32_t source, uint32_t size = 0,
                          uint32_t offset = 0, TENSIX_NOC) {
    uint64_t target = to.get_noc_addr(page, offset, noc);
    tensix::write(noc, source, target, size ? size : tensix::page_bytes(to), NOC_UNICAST_WRITE_VC, posted);
}

template <class Generator>
void noc_async_write_tile(uint32_t page, const Generator& to, uint32_t source, TENSIX_NOC) {
    noc_async_write_page(page, to, source, 0, 0, noc);
}

template <uint32_t = 0>
void noc_async_write_multicast(uint32_t source, uint64_t target, uint32_t size, uint32_t num_dests,
                               bool = false, TENSIX_NOC, uint8_t = 0) {
    tensix::multicast(noc, source, target, size, num_dests, false);
}

template <bool = true>
void noc_async_write_multicast_one_packet(uint32_t source, uint64_t target, uint32_t size, uint32_t num_dests,
                                          bool = false, TENSIX_NOC) {
    tensix::multicast(noc, source, target, size, num_dests, false);
}

inline void noc_async_write_multicast_loopback_src(uint32_t source, uint64_t target, uint32_t size,
                                                   uint32_t num_dests, bool = false, TENSIX_NOC) {
    tensix::multicast(noc, source, target, size, num_dests, true);
}

template <InlineWriteDst = InlineWriteDst::DEFAULT, bool posted = false, bool = true>
void noc_inline_dw_write(uint64_t target, uint32_t value, uint8_t bytes = 0xF, TENSIX_NOC, TENSIX_CHANNEL,
                         uint32_t = 0) {
    drykernel::call("noc_inline_write", noc, target, value, bytes, channel, posted);
}

// Here a command's `size` holds the bytes of the word that are written.
template <bool = false, bool = false>
void noc_inline_dw_write_set_state(uint64_t target, uint32_t value = 0, uint8_t bytes = 0xF, uint8_t = 0,
                                   TENSIX_NOC, TENSIX_CHANNEL) {
    tensix::inline_state[noc] = {target, bytes, channel, value};
}

template <bool new_address = false, bool = true, bool posted = false, bool new_core = false,
          bool new_value = false, InlineWriteDst = InlineWriteDst::DEFAULT>
void noc_inline_dw_write_with_state(uint32_t value, uint32_t address = 0, uint8_t = 0, TENSIX_NOC) {
    tensix::Command& state = tensix::inline_state[noc];
    if (new_address) state.remote = state.at(address);
    if (new_core) state.remote = get_noc_addr_helper(address, uint32_t(state.remote));
    if (new_value) state.value = value;
    drykernel::call("noc_inline_write", noc, state.remote, state.value, state.size, state.channel, posted);
}

// The call below all writes, which kernels use for what the others do not offer, such as a posted multicast.
template <uint8_t = DM_DEDICATED_NOC, bool with_trid = false, bool = false>
void ncrisc_noc_fast_write_any_len(uint32_t noc, uint32_t, uint32_t source, uint64_t target, uint32_t size,
                                   uint32_t channel, bool to_many, bool, uint32_t num_dests, bool,
                                   bool posted = false, uint32_t trid = 0) {
    if (to_many) {
        tensix::multicast(noc, source, target, size, num_dests, false, posted);
    } else {
        tensix::write(noc, source, target, size, channel, posted, with_trid ? trid : tensix::ANY_TRID);
    }
}

// Barriers

inline void noc_async_read_barrier(TENSIX_NOC) { drykernel::call("noc_read_barrier", noc, tensix::ANY_TRID); }
inline void noc_async_write_barrier(TENSIX_NOC) {
    drykernel::call("noc_write_barrier", noc, tensix::ANY_TRID);
}
inline void noc_async_atomic_barrier(TENSIX_NOC) { drykernel::call("noc_atomic_barrier", noc); }
inline void noc_async_writes_flushed(TENSIX_NOC) {
    drykernel::call("noc_writes_flushed", noc, tensix::ANY_TRID, false);
}
inline void noc_async_posted_writes_flushed(TENSIX_NOC) {
    drykernel::call("noc_writes_flushed", noc, tensix::ANY_TRID, true);
}
inline void noc_async_read_barrier_with_trid(uint32_t trid, TENSIX_NOC) {
    drykernel::call("noc_read_barrier", noc, trid);
}
inline void noc_async_write_barrier_with_trid(uint32_t trid, TENSIX_NOC) {
    drykernel::call("noc_write_barrier", noc, trid);
}
inline void noc_async_write_flushed_with_trid(uint32_t trid, TENSIX_NOC) {
    drykernel::call("noc_writes_flushed", noc, trid, false);
}
// A poll may find that the reads have landed, and here it always does.
inline bool ncrisc_noc_read_with_transaction_id_flushed(uint32_t noc, uint32_t trid) {
    noc_async_read_barrier_with_trid(trid, noc);
    return true;
}
inline void noc_async_full_barrier(TENSIX_NOC) {
    noc_async_read_barrier(noc);
    noc_async_write_barrier(noc);
    noc_async_atomic_barrier(noc);
    noc_async_posted_writes_flushed(noc);
}

// Semaphores

inline void noc_semaphore_wait(volatile uint32_t* word, uint32_t value) {
    tensix::wait_for_word(word, value, false);
}
inline void noc_semaphore_wait_min(volatile uint32_t* word, uint32_t value) {
    tensix::wait_for_word(word, value, true);
}
inline void noc_semaphore_set(volatile uint32_t* word, uint32_t value) {
    drykernel::call("semaphore_set", word, value);
}

template <bool posted = false>
void noc_semaphore_inc(uint64_t target, uint32_t amount, TENSIX_NOC, TENSIX_CHANNEL) {
    drykernel::call("noc_increment", noc, target, amount, channel, posted);
}

template <bool posted = false>
void noc_semaphore_inc_multicast(uint64_t target, uint32_t amount, uint32_t num_dests, TENSIX_NOC,
                                 uint8_t = 0) {
    drykernel::call("noc_multicast_increment", noc, target, amount, num_dests, posted);
}

inline void noc_semaphore_set_remote(uint32_t source, uint64_t target, TENSIX_NOC) {
    noc_async_write(source, target, 4, noc);
}

inline void noc_semaphore_set_multicast(uint32_t source, uint64_t target, uint32_t num_dests, bool = false,
                                        TENSIX_NOC, uint8_t = 0) {
    tensix::multicast(noc, source, target, 4, num_dests, false);
}

inline void noc_semaphore_set_multicast_loopback_src(uint32_t source, uint64_t target, uint32_t num_dests,
                                                     bool = false, TENSIX_NOC) {
    tensix::multicast(noc, source, target, 4, num_dests, true);
}
