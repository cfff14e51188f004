// What correct kernels do, and must do with no finding: each call of the API, and the tricks that look wrong.
#include "api/dataflow/circular_buffer.h"
#include "api/dataflow/dataflow_buffer.h"
#include "api/debug/dprint_pages.h"
#include "api/numeric/bfloat16.h"
#include "api/numeric/float32.h"
#include "api/numeric/int32.h"
#include "rig.h"

// Circular buffers

COPY(push_with_no_reserve_and_of_no_pages) {
    if (reader()) {
        cb_reserve_back(SCRATCH, 0), cb_push_back(SCRATCH, 0);
        fetch_input();
        cb_push_back(SCRATCH, PAGES);
    } else if (writer()) {
        for (uint32_t total = 1; total <= PAGES; ++total) cb_wait_front(SCRATCH, total);
        store_output(get_read_ptr(SCRATCH));
        cb_pop_front(SCRATCH, PAGES);
    }
}

CASE(uneven_pushes_that_add_up_to_a_lap) {
    if (!reader()) return;
    uint32_t base = get_write_ptr(INBOX);
    cb_reserve_back(INBOX, 4), cb_push_back(INBOX, 3);
    ASSERT(get_write_ptr(INBOX) == base + 3 * PAGE && get_read_ptr(INBOX) == base);
    cb_push_back(INBOX, 1), cb_pop_front(INBOX, 4);
    ASSERT(get_write_ptr(INBOX) == base && get_read_ptr(INBOX) == base);
    cb_reserve_back(INBOX, 2);
}

CASE(consumer_has_its_own_write_pointer) {
    if (reader()) cb_push_back(PIPE, 1);
    if (!writer()) return;
    cb_wait_front(PIPE, 1);
    ASSERT(get_write_ptr(PIPE) == get_read_ptr(PIPE));
    cb_pop_front(PIPE, 1);
}

COPY(pop_of_a_filled_buffer_with_no_push) {
    for (uint32_t page = 0; noc_index == 0 && core() < 2 && page < 2; ++page) {
        noc_async_write_tile(2 * core() + page, output(), get_read_ptr(OVERLAY));
        noc_async_write_barrier();
        cb_pop_front(OVERLAY, 1);
    }
}

CASE(polling_for_pages) {
    CircularBuffer pipe(PIPE);
    for (uint32_t value = 0; value < 5; ++value) {
        if (reader()) {
            while (!pipe.pages_reservable_at_back(1)) continue;
            ASSERT(cb_pages_reservable_at_back(PIPE, 1));
            *words(pipe.get_write_ptr()) = value;
            pipe.push_back(1);
        } else if (writer()) {
            while (!pipe.pages_available_at_front(1)) continue;
            ASSERT(cb_pages_available_at_front(PIPE, 1) && *words(pipe.get_read_ptr()) == value);
            pipe.pop_front(1);
        }
    }
}

CASE(interface_of_a_circular_buffer) {
    static_assert(get_tile_size(PIPE) == 4096 && get_tile_hw(PIPE) == 1024 && get_tile_num_faces(PIPE) == 4);
    static_assert(get_dataformat(PIPE) == DataFormat::UInt32);
    DataflowBuffer buffer(INBOX);
    LocalCBInterface& record = get_local_cb_interface(INBOX);
    ASSERT(buffer.get_id() == INBOX && CircularBuffer(INBOX).get_cb_id() == INBOX);
    ASSERT(buffer.get_entry_size() == PAGE && buffer.get_total_num_entries() == PAGES);
    ASSERT(buffer.get_total_size_bytes() == record.fifo_size && buffer.get_tile_size() == 4096);
    auto base = record.fifo_wr_ptr;
    ASSERT(record.fifo_limit - base == PAGES * PAGE && record.fifo_num_pages == PAGES);
    record.fifo_wr_ptr += record.fifo_page_size;
    ASSERT(get_write_ptr(INBOX) == base + PAGE);
    buffer.evil_set_write_ptr(base), buffer.evil_set_read_ptr(base + PAGE);
    ASSERT(buffer.get_write_ptr() == base && buffer.get_read_ptr() == base + PAGE);
}

// Ordering

COPY(flag_behind_its_data_and_a_reply_instead_of_a_flush) {
    if (reader(0)) {
        fetch_input();
        noc_async_write(scratch(), on_core(1, inbox()), PAGES * PAGE);
        ASSERT(*words(scratch()) == 100);
        noc_semaphore_set_remote(get_semaphore(ONE), on_core(1, get_semaphore(READY)));
        noc_semaphore_set(semaphore(ONE), VALID);
        noc_semaphore_wait_min(semaphore(DONE), 1);
        *words(scratch()) = 0;
    } else if (reader(1)) {
        noc_semaphore_wait(semaphore(READY), VALID);
        noc_semaphore_inc(on_core(0, get_semaphore(DONE)), 1);
        noc_async_atomic_barrier();
        store_output(inbox());
    }
}

CASE(writes_then_a_read_on_one_path) {
    if (!reader()) return;
    fetch_input();
    noc_async_write_page(0, output(), scratch(1));
    noc_async_write_one_packet(scratch(2), output().get_noc_addr(0), PAGE);
    noc_async_read_one_packet(output().get_noc_addr(0), inbox(), PAGE);
    noc_async_read_barrier();
    ASSERT(*words(inbox()) == first_word(2));
}

COPY(spin_on_a_semaphore) {
    if (reader(0)) {
        fetch_input();
        noc_async_write(scratch(), on_core(1, inbox()), PAGES * PAGE);
        noc_inline_dw_write(on_core(1, get_semaphore(READY)), 7);
        noc_async_write_barrier();
    } else if (reader(1)) {
        volatile uint32_t* flag = semaphore(READY);
        while (*flag != 7) invalidate_l1_cache();
        *flag = 0;
        store_output(inbox());
    }
}

COPY(spin_on_a_word_of_the_other_processor) {
    volatile uint32_t* flag = words(get_read_ptr(OVERLAY));
    if (reader()) {
        fetch_input();
        *flag = 1;
    } else if (writer()) {
        while (*flag != 1) continue;
        store_output(scratch());
    }
}

COPY(semaphore_in_a_buffer) {
    uint32_t word = get_read_ptr(OVERLAY);
    if (reader(1)) {
        fetch_input();
        noc_async_write(scratch(), on_core(0, inbox()), PAGES * PAGE);
        noc_async_write_barrier();
        noc_semaphore_inc(on_core(0, word), 5);
        noc_async_atomic_barrier();
    } else if (reader(0)) {
        noc_semaphore_wait(words(word), 105);
        store_output(inbox());
    }
}

CASE(look_at_a_counter_in_a_buffer) {
    uint32_t word = get_read_ptr(OVERLAY);
    if (reader(1)) noc_semaphore_inc(on_core(0, word), 1), noc_async_atomic_barrier();
    if (reader(0)) ASSERT(*words(word) >= 100);
}

CASE(polling_a_remote_semaphore) {
    if (writer(1)) noc_semaphore_set(semaphore(READY), 3);
    if (!reader(0)) return;
    do {
        noc_async_read(on_core(1, get_semaphore(READY)), scratch(), 4);
        noc_async_read_barrier();
    } while (*words(scratch()) != 3);
}

COPY(multicast_with_a_handshake_for_each_page) {
    for (uint32_t page = 0; page < PAGES; ++page) {
        if (reader(0)) {
            noc_async_read_tile(page, input(), inbox());
            noc_async_read_barrier();
            noc_semaphore_wait(semaphore(DONE), 2);
            noc_semaphore_set(semaphore(DONE), 0);
            noc_async_write_multicast(inbox(), on_cores(0, 2, inbox()), PAGE, 2);
            noc_async_writes_flushed();
            noc_semaphore_set_multicast(get_semaphore(ONE), on_cores(1, 2, get_semaphore(READY)), 2);
            noc_async_write_barrier();
        } else if (noc_index == 0) {
            noc_semaphore_set(semaphore(READY), INVALID);
            noc_semaphore_inc(on_core(0, get_semaphore(DONE)), 1);
            noc_semaphore_wait(semaphore(READY), VALID);
            if (page % 2 + 1 == core()) noc_async_write_page(page, output(), inbox());
            noc_async_full_barrier();
        }
    }
}

CASE(multicast_that_includes_its_sender) {
    if (writer()) {
        fetch_input();
        noc_async_write_multicast_loopback_src(scratch(1), on_cores(2, 0, inbox()), PAGE, 3);
        noc_async_write_multicast_one_packet(scratch(2), on_cores(2, 1, inbox(1)), PAGE, 2);
        noc_async_writes_flushed();
        noc_semaphore_set_multicast_loopback_src(get_semaphore(ONE), on_cores(2, 0, get_semaphore(READY)), 3);
        noc_async_write_barrier();
        noc_semaphore_inc_multicast(on_cores(2, 1, get_semaphore(DONE)), 4, 2);
        noc_async_atomic_barrier();
    } else if (noc_index == 0) {
        noc_semaphore_wait(semaphore(READY), VALID);
        ASSERT(*words(inbox()) == first_word(1) && (core() == 0 || *words(inbox(1)) == first_word(2)));
        noc_semaphore_wait(semaphore(DONE), core() ? 4 : 0);
    }
}

CASE(padding_is_passed_on) {
    if (!reader()) return;
    *words(scratch()) = 1;
    noc_async_write_page(0, output(), scratch());
    noc_async_write_barrier();
}

// The free functions

COPY(older_address_generators) {
    if (!reader()) return;
    const InterleavedAddrGen<true> plain{.bank_base_address = input_address(), .page_size = PAGE};
    const InterleavedPow2AddrGen<true> power{.bank_base_address = input_address(),
                                             .log_base_2_of_page_size = 6};
    const InterleavedPow2AddrGenFast<true> fast_power{input_address(), 6};
    const InterleavedAddrGenFast<true, WORDS> fast{input_address(), PAGE, DataFormat::UInt32};
    noc_async_read(get_noc_addr(0, plain), scratch(0), PAGE);
    noc_async_read_page(1, power, scratch(1));
    noc_async_read_tile(2, fast, scratch(2));
    noc_async_read_page(3, fast_power, scratch(3));
    ASSERT(get_noc_addr_from_bank_id<true>(3, input_address()) == plain.get_noc_addr(3));
    ASSERT(get_noc_addr(scratch()) ==
           NOC_XY_ADDR(DYNAMIC_NOC_X(0, my_x[0]), DYNAMIC_NOC_Y(0, my_y[0]), scratch()));
    noc_async_read_barrier();
    store_output(scratch());
}

COPY(transfers_with_state) {
    if (!reader()) return;
    uint32_t shard = sharded().get_bank_base_address();
    noc_async_read_one_packet_set_state(on_core(0, 0), PAGE);
    noc_async_read_one_packet_with_state(shard, scratch(0));
    noc_async_read_one_packet_with_state_with_trid(shard, PAGE, scratch(1), 3);
    noc_async_read_set_state(on_core(1, 0));
    noc_async_read_with_state(shard, scratch(2), 2 * PAGE);
    noc_async_read_barrier();
    noc_async_write_one_packet_set_state(output().get_noc_addr(0), PAGE);
    noc_async_write_one_packet_with_state(scratch(0), output_address());
    noc_async_write_set_state(output().get_noc_addr(1));
    noc_async_write_with_state<true>(scratch(1), output_address(), PAGE);
    noc_async_write_one_packet_with_trid(scratch(2), output().get_noc_addr(2), PAGE, 5);
    noc_async_write_set_trid(6);
    noc_async_write_page(3, output(), scratch(3));
    noc_async_posted_writes_flushed();
    noc_async_write_barrier_with_trid(5);
    noc_async_write_flushed_with_trid(6);
    for (uint32_t page = 1; page < PAGES; ++page) *words(scratch(page)) = 0;
    noc_async_write_barrier();
}

COPY(sharded_accessor) {
    if (!reader(1)) return;
    auto tensor = sharded();
    ASSERT(tensor.get_aligned_page_size() == PAGE && tensor.dspec().rank() == 2);
    ASSERT(tensor.dspec().tensor_shape()[0] == 4 && tensor.dspec().shard_shape()[0] == 2);
    ASSERT(tensor.is_local_page(2) && !tensor.is_local_page(1) && tensor.is_local_shard(1));
    auto second_shard = tensor.shard_pages(1).begin();
    ASSERT(second_shard->page_id() == 2 && (second_shard += 1)->noc_addr() == tensor.get_noc_addr(3));
    noc_async_read_shard(0, tensor, scratch());
    for (const auto& page : tensor.pages(2)) noc_async_read(page.noc_addr(), scratch(page.page_id()), PAGE);
    noc_async_read_barrier();
    noc_async_write_shard(1, tensor, scratch());
    noc_async_write_barrier();
    ASSERT(*words(get_read_ptr(OVERLAY) + PAGE) == first_word(1));
    store_output(scratch());
}

CASE(lowest_level_writes) {
    uint32_t ready = get_semaphore(READY), done = get_semaphore(DONE);
    if (reader(0)) {
        noc_async_read_set_trid(4);
        noc_async_read_page(2, input(), scratch());
        while (!ncrisc_noc_read_with_transaction_id_flushed(noc_index, 4)) riscv_wait(10);
        clobber_all_memory();
        ncrisc_noc_fast_write_any_len(noc_index, write_cmd_buf, scratch(), on_core(1, inbox()), PAGE,
                                      NOC_UNICAST_WRITE_VC, false, false, 1, true);
        noc_inline_dw_write_set_state(on_core(1, ready), 8);
        noc_inline_dw_write_with_state(0);
        noc_inline_dw_write_with_state<true, true, false, false, true>(9, done);
        ncrisc_noc_fast_write_any_len(noc_index, write_cmd_buf, get_semaphore(ONE), on_cores(2, 2, ready), 4,
                                      NOC_MULTICAST_WRITE_VC, true, false, 1, true, true);
        noc_async_full_barrier();
    } else if (reader(1)) {
        Semaphore<>(SemaphoreBindingToken{READY, SemScope::LOCAL_NONATOMIC}).wait(8);
        ASSERT(*words(inbox()) == first_word(2));
        noc_semaphore_wait(semaphore(DONE), 9);
    } else if (reader(2)) {
        noc_semaphore_wait(semaphore(READY), 1);
    }
}

CASE(accessors_in_a_tuple) {
    constexpr auto args = make_tensor_accessor_args_tuple<1, 0>();
    words(get_arg_addr(0))[1] = input_address();
    auto wrappers = make_abstract_tensor_accessor_wrappers(make_tensor_accessor_tuple(args, 1));
    TensorAccessor direct(tensor_accessor::make_interleaved_dspec<true>(), input_address(), PAGE);
    ASSERT(wrappers[0].get_noc_addr(3) == input().get_noc_addr(3) &&
           direct.get_noc_addr(3) == input().get_noc_addr(3));
}

CASE(arguments_and_numbers) {
    DeviceZoneScopedN("numbers");
    WAYPOINT("NUMS");
    WATCHER_RING_BUFFER_PUSH(1);
    asm volatile("fence" ::: "memory");
    static_assert(get_ct_arg<1>() == 1 && cb_addr_shift == 0);
    static_assert(get_compile_time_arg_val(0) == 2 && get_named_compile_time_arg_val("answer") == 42);
    ASSERT(*words(get_common_arg_addr(1)) == output_address() && *words(get_arg_addr(1)) == 0);
    ASSERT(my_x[0] == VIRTUAL_TENSIX_START_X + core() && my_y[1] == VIRTUAL_TENSIX_START_Y);
    ASSERT(get_relative_logical_x() == core() && get_absolute_logical_y() == 0 &&
           get_relative_logical_y() == 0);
    static_assert(align(33, 24) == 48 && align_power_of_2(33, 32) == 64 && is_power_of_2(8) &&
                  !is_power_of_2(0));
    ASSERT(bf16_to_fp32(0x3FC0) == 1.5f && fp32_to_bf16_truncate(1.01171875f) == 0x3F81);
    ASSERT(fp32_to_bf16(1.01171875f) == 0x3F82 && fp32_to_bf16(1.00390625f) == 0x3F80);
    ASSERT(bfloat16_greater(0xBF80, 0xC000) && bfloat16_greater(0, 0xBF80) &&
           !bfloat16_greater(0x3F80, 0x4000));
    ASSERT(float32_greater(0, NEG_INF_FLOAT32) && !float32_greater(NAN_FLOAT32, 0) && int32_greater(1, -1));
}

CASE(prints) {
    if (!reader(1)) return;
    DPRINT << "x=" << 3 << ' ' << F32(1.5f) << ' ' << BF16(0x4000) << SETW(4) << HEX() << 255 << DEC()
           << ENDL();
    DPRINT("{} of {:.2f}\n", -1, 0.5f);
    DPRINT_DATA0(DPRINT << "old" << ENDL());
    DPRINT_DATA0("new {}\n", 1);
    DPRINT_DATA1("silent\n");
    fetch_input();
    tt::data_movement::common::print_u32_pages(scratch(), 2, 1, 1);
}

// The objects

COPY(objects_through_a_pipe) {
    Noc noc;
    CircularBuffer pipe(PIPE);
    DataflowBuffer buffer(PIPE);
    ASSERT(noc.get_noc_id() == noc_index);
    for (uint32_t page = 0; page < PAGES; ++page) {
        if (reader()) {
            pipe.reserve_back(1);
            noc.async_read(input(), pipe, 32, {.page_id = page}, {});
            noc.async_read(input(), pipe, 16, {.page_id = page, .offset_bytes = 32}, {.offset_bytes = 32});
            noc.async_read(input(), use<CircularBuffer::AddrSelector::WRITE_PTR>(pipe), 16, {page, 48}, {48});
            noc.async_read_barrier();
            pipe.push_back(1);
        } else if (writer()) {
            buffer.wait_front(1);
            noc.async_write(buffer, output(), PAGE, {}, {.page_id = page});
            noc.async_writes_flushed();
            buffer.pop_front(1);
        }
    }
    noc.async_write_barrier();
}

COPY(endpoints) {
    if (!reader()) return;
    Noc noc;
    CoreLocalMem<uint32_t> memory(scratch());
    uint32_t shard = sharded().get_bank_base_address();
    noc.async_read(AllocatorBank<AllocatorBankType::DRAM>(), memory, PAGE,
                   {.bank_id = 0, .addr = input_address()}, {});
    noc.async_read(PrecomposedUnicastEndpoint(), memory + WORDS, PAGE, {input().get_noc_addr(1)}, {});
    noc.async_read<NocOptions::TXN_ID>(UnicastEndpoint(), memory, PAGE, {x_of(1), my_y[0], shard}, {2 * PAGE},
                                       NocOptVals{.trid = 2});
    noc.async_read_barrier<NocOptions::TXN_ID>({.trid = 2});
    ASSERT(noc.is_read_trid_flushed(2) && memory[2 * WORDS] == first_word(2));
    noc.set_async_read_state<NocOptions::DEFAULT, PAGE>(UnicastEndpoint(), PAGE, {x_of(1), my_y[0], 0});
    noc.async_read_with_state<NocOptions::DEFAULT, PAGE>(UnicastEndpoint(), memory, 0, {.addr = shard + PAGE},
                                                         {3 * PAGE});
    noc.async_full_barrier();
    ASSERT(memory.get_address() == scratch() && *memory.get_unsafe_ptr() == 100);
    ASSERT(UnicastEndpoint().get_noc_unicast_addr(x_of(1), my_y[0], shard, 0) == sharded().get_noc_addr(2));
    for (uint32_t page = 0; page < PAGES; ++page) {
        noc.set_async_write_state(output(), PAGE, {.page_id = page});
        noc.async_write_with_state(memory, output(), PAGE, {page * PAGE}, {.page_id = page});
    }
    noc.async_write_barrier();
}

CASE(zeros) {
    if (!reader()) return;
    Noc noc;
    CircularBuffer zeros(INBOX);
    noc.async_write_zeros(zeros, PAGE);
    noc.write_zeros_l1_barrier();
    noc.async_write_zeros(input(), PAGE, {.page_id = 1}, zeros);
    noc.write_zeros_dram_barrier();
    fetch_input();
    ASSERT(*words(scratch(0)) == 100 && words(scratch(1))[WORDS - 1] == 0);
}

CASE(semaphore_objects) {
    Noc noc;
    Semaphore<> ready(READY), done(DONE), one(ONE);
    uint32_t y = my_y[0];
    if (reader(0)) {
        fetch_input();
        noc.async_write_multicast(CoreLocalMem<uint32_t>(scratch(3)), MulticastEndpoint(), PAGE, 2, {},
                                  {x_of(1), y, x_of(2), y, inbox()});
        noc.async_writes_flushed();
        one.relay_multicast(noc, ready, x_of(1), y, x_of(2), y, 2);
        done.down(4);
        ASSERT(done.value() == 0);
        ready.set(2), ready.up(3);
        ready.set_multicast(noc, x_of(1), y, x_of(2), y, 2);
        noc.async_write_barrier();
        ready.relay_unicast(noc, done, x_of(1), y);
        noc.inline_dw_write(UnicastEndpoint(), 5, {x_of(2), y, get_semaphore(DONE)});
        one.inc_multicast(noc, x_of(1), y, x_of(2), y, 2, 2);
        noc.async_write_barrier();
    } else if (noc_index == 0) {
        ready.wait_min(1);
        ASSERT(*words(inbox()) == first_word(3));
        done.up(noc, x_of(0), y, 2);
        ready.wait(5), done.wait(5), one.wait(3);
    }
    noc.async_atomic_barrier();
}

// For tests of the host's side and of Blackhole

COPY(plain_copy) {
    if (reader()) fetch_input(), store_output(scratch());
}

CASE(copy_all_but_the_last_page_and_the_first_twice) {
    if (!reader()) return;
    fetch_input();
    for (uint32_t page : {0, 0, 1, 2}) noc_async_write_page(page, output(), scratch(page));
    noc_async_write_barrier();
}

CASE(read_that_is_congruent_modulo_32) {
    if (reader()) noc_async_read(input().get_noc_addr(0), scratch() + 32, 32);
    noc_async_read_barrier();
}

COPY(multicast_flag_right_behind_its_data) {
    if (reader(0)) {
        fetch_input();
        noc_async_write_multicast(scratch(), on_cores(1, 2, inbox()), PAGES * PAGE, 2);
        noc_semaphore_set_multicast(get_semaphore(ONE), on_cores(1, 2, get_semaphore(READY)), 2);
        noc_async_write_barrier();
    } else if (reader(2)) {
        noc_semaphore_wait(semaphore(READY), VALID);
        store_output(inbox());
    }
}

CASE(polls_that_give_up_by_themselves) {
    if (!reader()) return;
    static uint32_t static_tries;
    while (!cb_pages_available_at_front(PIPE, 1) && ++static_tries < 100) continue;
    volatile uint32_t* tries_in_l1 = words(scratch());
    for (*tries_in_l1 = 0; *tries_in_l1 < 100; *tries_in_l1 = *tries_in_l1 + 1)
        cb_pages_available_at_front(PIPE, 1);
    for (uint32_t tries = 0; *semaphore(READY) == 0 && tries < 5000; ++tries) continue;
    for (float waited = 0; !cb_pages_available_at_front(PIPE, 1) && waited < 50; waited += 0.5f) continue;
}
