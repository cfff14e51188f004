// Cases inside one NPU. A comment names the case whose finding points at its line.
#pragma once

AICORE inline void within_a_core(const Rig& r) {
    Whole a = placed<Whole>(0), b = placed<Whole>(BYTES);
    Block in = block(r.input), out = block(r.output);
    CASE(missing_flag) {
        TLOAD(a, in);  // missing_flag
        if (!r.fault) order(PIPE_MTE2, PIPE_MTE3);
        TSTORE(out, a);  // missing_flag
    }
    CASE(flag_to_wrong_pipe) {
        TLOAD(a, in);  // flag_to_wrong_pipe
        order(PIPE_MTE2, r.fault ? PIPE_V : PIPE_MTE3);
        TSTORE(out, a);  // flag_to_wrong_pipe
    }
    CASE(mismatched_id) {
        TLOAD(a, in);
        set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_MTE3, r.fault ? EVENT_ID1 : EVENT_ID0);  // mismatched_id
        TSTORE(out, a);
    }
    CASE(wait_issued_before_its_set) {
        wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);  // wait_issued_before_its_set
        TSTORE(out, a);
        TLOAD(a, in);
        if (r.fault) pipe_barrier(PIPE_ALL);
        set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
    }
    CASE(tile_overwritten_during_store) {
        TLOAD(a, in);
        order(PIPE_MTE2, PIPE_MTE3);
        TSTORE(out, a);  // tile_overwritten_during_store
        if (!r.fault) order(PIPE_MTE3, PIPE_V);
        if (r.fault) order(PIPE_MTE2, PIPE_V);
        TEXPANDS(a, -1.0f);  // tile_overwritten_during_store
    }
    CASE(vector_chain) {
        TEXPANDS(a, 1.0f);  // vector_chain
        if (!r.fault) pipe_barrier(PIPE_V);
        TADD(b, a, a);  // vector_chain
    }
    CASE(overlapping_loads) {
        TLOAD(a, in);  // overlapping_loads
        if (!r.fault) pipe_barrier(PIPE_MTE2);
        TLOAD(a, out);  // overlapping_loads
    }
    CASE(scalar_write_then_store) {
        TLOAD(a, in);
        pipe_barrier(PIPE_ALL);
        a.SetValue(0, 5.0f);  // scalar_write_then_store
        if (!r.fault) order(PIPE_S, PIPE_MTE3);
        TSTORE(out, a);  // scalar_write_then_store
    }
    CASE(scalar_read_after_barrier) {
        TEXPANDS(a, 1.0f);  // scalar_read_after_barrier
        pipe_barrier(PIPE_V);
        if (!r.fault) order(PIPE_V, PIPE_S);
        a.GetValue(0);  // scalar_read_after_barrier
    }
    CASE(only_a_signal_between) {
        TLOAD(a, in);  // only_a_signal_between
        TNOTIFY(Signal(r.own().signals), 1, NotifyOp::AtomicAdd);
        if (!r.fault) order(PIPE_MTE2, PIPE_MTE3);
        TSTORE(out, a);  // only_a_signal_between
    }
    CASE(flag_set_twice) {
        set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // flag_set_twice
        if (!r.fault) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
        set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // flag_set_twice
        if (r.fault) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
        wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
    }
    CASE(flag_left_set) {
        set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // flag_left_set
        if (!r.fault) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
    }
    CASE(barrier_on_scalar) pipe_barrier(r.fault ? PIPE_S : PIPE_V);  // barrier_on_scalar
    CASE(ninth_event_id) {
        set_flag(PIPE_V, PIPE_M, static_cast<event_t>(7 + r.fault));  // ninth_event_id
        wait_flag(PIPE_V, PIPE_M, EVENT_ID7);
    }
    CASE(past_the_allocation) TLOAD(a, named(block(r.input + r.fault * COLS)));  // past_the_allocation
    CASE(into_the_padding) TLOAD(a, named(block(r.input + r.fault * 8)));        // into_the_padding
    CASE(host_pointer) TLOAD(a, named(block(r.fault ? r.host : r.input)));       // host_pointer
    CASE(scalar_past_the_end) r.input[r.fault ? 4096 : 0] = 1;            // scalar_past_the_end
    CASE(scalar_in_the_padding) r.input[COUNT - !r.fault] = 1;            // scalar_in_the_padding
    CASE(garbage_stored) {
        if (!r.fault) TLOAD(a, in);
        pipe_barrier(PIPE_ALL);
        TSTORE(named(block(r.own().data)), a);  // garbage_stored
    }
    CASE(scalar_store_then_load) {
        r.output[0] = 3;  // scalar_store_then_load
        if (!r.fault) dcci(r.output, SINGLE_CACHE_LINE, CACHELINE_OUT);
        order(PIPE_S, PIPE_MTE2);
        TLOAD(a, out);  // scalar_store_then_load
    }
    CASE(half_overflow) {
        using Halves = Tile<TileType::Vec, half, 1, 16>;
        Halves big = placed<Halves>(0);
        GlobalTensor<half, Shape<1, 1, 1, 1, 16>, Stride<1, 1, 1, 1, 1>> sums((half*)r.own().data);
        TEXPANDS(big, half(r.fault ? 40000.0f : 30000.0f));
        order(PIPE_V, PIPE_MTE3);
        for (int i = 0; i < 2; ++i) TSTORE<Halves, decltype(sums), AtomicType::AtomicAdd>(sums, big);  // half_overflow
    }
    CASE(other_mask) set_vector_mask(0, 15);
    CASE(endless) while (r.rank == 0) pipe_barrier(PIPE_V);  // endless
}

AICORE inline void between_cores(const Rig& r) {
    Whole a = placed<Whole>(0);
    Block in = block(r.input), out = block(r.output), shared = block(r.own().data);
    const bool first = block_idx == 0;
    Signal flag(r.own().signals);
    auto produce = [&] {
        TLOAD(a, in);
        order(PIPE_MTE2, PIPE_MTE3);
        TSTORE(shared, a);  // sync_all_drains_nothing cross_core_on_wrong_pipe
    };
    auto consume = [&] {
        TLOAD(a, shared);  // sync_all_drains_nothing cross_core_on_wrong_pipe
        order(PIPE_MTE2, PIPE_MTE3);
        TSTORE(out, a);
    };
    CASE(sync_all_drains_nothing) {
        if (first) produce();
        if (!r.fault) pipe_barrier(PIPE_ALL);
        SYNCALL();
        if (!first) consume();
    }
    CASE(cross_core_on_wrong_pipe) {
        if (first) produce();
        ffts_cross_core_sync(r.fault ? PIPE_MTE2 : PIPE_MTE3, 1 + (3 << 8));
        wait_flag_dev(3);
        if (!first) consume();
    }
    CASE(block_skips_barrier) {
        if (first || !r.fault) SYNCALL();  // block_skips_barrier
    }
    CASE(too_many_blocks_meet) {
        if (r.fault) SYNCALL();  // too_many_blocks_meet
    }
    CASE(same_npu_needs_no_dsb) {
        if (first) produce(), pipe_barrier(PIPE_MTE3), TNOTIFY(flag, 1, NotifyOp::Set);
        if (!first) TWAIT(flag, 1, WaitCmp::EQ), consume();
    }
    CASE(stale_cache) {
        if (first) {
            r.own().data[0] = 7;  // stale_cache
            dcci(r.own().data, SINGLE_CACHE_LINE);
            TNOTIFY(flag, 1, NotifyOp::AtomicAdd);
        } else {
            TWAIT(flag, 1, WaitCmp::GE);
            if (!r.fault) dcci(r.own().data, SINGLE_CACHE_LINE);
            r.output[0] = r.own().data[0] + 1;  // stale_cache
        }
    }
    CASE(raw_flag) {
        volatile int32_t* word = r.own().signals;
        if (!first) {
            produce();
            pipe_barrier(PIPE_ALL);
            if (!r.fault) *word = 1;
            dcci(word, SINGLE_CACHE_LINE);
        } else {
            while (*word == 0) dcci(word, SINGLE_CACHE_LINE);  // raw_flag
            consume();
        }
    }
}
