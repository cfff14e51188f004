// What the cases of a test kernel share. A run-time argument picks the case, so one build serves them all.
//
// Cores 0, 1 and 2 of the first row each run the kernel twice: as the reader, on NoC 0, and as the writer.
// conftest.py creates the buffers, CBs and semaphores.
#pragma once

#include "api/dataflow/dataflow_api.h"

constexpr uint32_t PAGE = 64, PAGES = 4, WORDS = PAGE / 4;
// `PIPE` has two pages, `SCRATCH` and `INBOX` have `PAGES`, `OVERLAY` lies over the sharded buffer.
constexpr uint32_t PIPE = 0, SCRATCH = 1, INBOX = 2, OVERLAY = 3;
constexpr uint32_t READY = 0, DONE = 1, ONE = 2;  // Semaphores. The last starts at 1.

inline bool faulty() { return get_arg_val<uint32_t>(1); }
inline uint32_t core() { return get_absolute_logical_x(); }
inline bool reader(uint32_t x = 0) { return noc_index == 0 && core() == x; }
inline bool writer(uint32_t x = 0) { return noc_index == 1 && core() == x; }

// Word i of the input and of the sharded buffer holds 100 + i.
constexpr TensorAccessorArgs<0> dram_args;
constexpr TensorAccessorArgs<dram_args.next_compile_time_args_offset()> sharded_args;
inline uint32_t input_address() { return get_common_arg_val<uint32_t>(0); }
inline uint32_t output_address() { return get_common_arg_val<uint32_t>(1); }
inline auto input() { return TensorAccessor(dram_args, input_address(), PAGE); }
inline auto output() { return TensorAccessor(dram_args, output_address(), PAGE); }
inline auto sharded() { return TensorAccessor(sharded_args, get_common_arg_val<uint32_t>(2)); }

inline uint32_t x_of(uint32_t x) { return my_x[0] - core() + x; }
inline uint64_t on_core(uint32_t x, uint32_t address) { return get_noc_addr(x_of(x), my_y[0], address); }
inline uint64_t on_cores(uint32_t from, uint32_t to, uint32_t address) {
    return get_noc_multicast_addr(x_of(from), my_y[0], x_of(to), my_y[0], address);
}
inline volatile uint32_t* words(uint32_t address) {
    return reinterpret_cast<volatile tt_l1_ptr uint32_t*>(address);
}
inline volatile uint32_t* semaphore(uint32_t id) { return words(get_semaphore(id)); }
inline uint32_t scratch(uint32_t page = 0) { return get_write_ptr(SCRATCH) + page * PAGE; }
inline uint32_t inbox(uint32_t page = 0) { return get_write_ptr(INBOX) + page * PAGE; }
inline uint32_t first_word(uint32_t page) { return 100 + page * WORDS; }

inline void fetch_input() {
    for (uint32_t page = 0; page < PAGES; ++page) noc_async_read_page(page, input(), scratch(page));
    noc_async_read_barrier();
}

inline void store_output(uint32_t from) {
    for (uint32_t page = 0; page < PAGES; ++page) noc_async_write_page(page, output(), from + page * PAGE);
    noc_async_write_barrier();
}

inline void (*chosen_case)();
struct Case {
    Case(uint32_t line, void (*body)()) {
        if (line == get_arg_val<uint32_t>(0)) chosen_case = body;
    }
};

#define CASE(name)                           \
    void name();                             \
    const Case case_##name(__LINE__, &name); \
    void name()
// A case that leaves the input's values in the output.
#define COPY(name) CASE(name)

void kernel_main() { chosen_case(); }
