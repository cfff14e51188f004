"""Raw accesses against shadow memory: races, undefined values, bounds, windows and spins."""

import numpy as np
import pytest

from drykernel import cxx
from drykernel.core.faults import FaultKind
from drykernel.core.findings import Kind
from drykernel.core.memory import Scan
from drykernel.core.sites import site_at

LOW = cxx.WINDOW_START


@pytest.fixture
def fresh(bench):
    return bench.memory.allocate(256, "fresh", "global")


@pytest.fixture
def zeros(bench):
    return bench.memory.adopt(np.zeros(256, np.uint8), "zeros", "global")


def test_an_unordered_load_races_with_a_store_and_both_have_lines(bench, zeros, marked):
    bench.run("store", zeros.address, 7, by="a")
    assert bench.run("load", zeros.address, by="b") == [("loaded", (7,))]
    [race] = bench.memory.native.take_faults()
    sites = site_at(race.access.site), site_at(race.other.site)
    assert race.kind == FaultKind.RACE
    assert [(marked(site.span), site.name) for site in sites] == [("load", "words"), ("store", "words")]


def test_a_release_orders_them(bench, zeros):
    bench.run("store", zeros.address, 7, by="a")
    bench.actor("b").acquire(bench.actor("a").release())
    bench.run("load", zeros.address, by="b")
    assert bench.faults() == []


@pytest.mark.parametrize(("value", "kind"), [(7, FaultKind.SAME_VALUE_RACE), (8, FaultKind.RACE)])
def test_a_store_is_judged_with_its_value(bench, zeros, value, kind):
    bench.run("store", zeros.address, 7, by="a")
    bench.run("store", zeros.address, value, by="b")
    assert bench.faults() == [kind]
    assert zeros.storage[0] == value


@pytest.mark.parametrize(("offset", "faults"), [(60, [FaultKind.RACE]), (64, [])])
def test_memset_is_checked_to_the_byte(bench, zeros, offset, faults):
    bench.run("fill", zeros.address, 64, by="a")
    bench.run("load", zeros.address + offset, by="b")
    assert bench.faults() == faults


def test_atomics_race_only_with_plain_accesses(bench, zeros):
    for name in "ab":
        bench.run("add_atomically", zeros.address, by=name)
    assert (bench.faults(), zeros.storage[0]) == ([], 2)
    bench.run("load", zeros.address, by="c")
    assert set(bench.faults()) == {FaultKind.RACE}


@pytest.mark.parametrize("entry", ["load", "load_volatile"])
def test_a_load_of_fresh_memory_is_logged(bench, fresh, entry):
    bench.run(entry, fresh.address)
    assert bench.faults() == [FaultKind.UNDEFINED_LOAD]


@pytest.mark.parametrize(
    ("entry", "count", "size_bytes"),
    [
        ("copy", 24, 24),
        ("copy_words", 6, 24),
        ("copy_volatile", 6, 24),
        ("copy_pair", 0, 8),
        ("copy_block", 0, 160),
    ],
)
def test_a_copy_carries_undefinedness_and_reports_nothing(bench, fresh, zeros, entry, count, size_bytes):
    bench.run("store", fresh.address, 5)
    bench.run(entry, zeros.address, fresh.address, count)
    assert bench.faults() == []
    assert zeros.view().scan(Scan.UNDEFINED).tolist() == [[4, size_bytes]]
    assert zeros.view().scan(Scan.REWRITTEN).tolist() == []
    assert zeros.storage[:size_bytes].tolist() == fresh.storage[:size_bytes].tolist()


def test_an_access_past_a_region_is_not_made(bench):
    storage = np.zeros(64, np.uint8)
    region = bench.memory.adopt(storage[:32], "part", "global")
    finding = bench.stop("fill", region.address + 16, 17)
    assert "runs past the 32 bytes of `part`" in finding.message
    assert not storage.any()


def test_freed_memory_stops_the_fiber(bench, zeros):
    zeros.free(None)
    assert bench.stop("load", zeros.address).kind is Kind.USE_AFTER_FREE


@pytest.mark.parametrize(("offset", "faults"), [(2, [FaultKind.MISALIGNED]), (4, [])])
def test_alignment_is_demanded_up_to_a_limit(bench, zeros, offset, faults):
    fiber = bench.start("load_wide", zeros.address + offset)
    fiber.demand_alignment(4)
    bench.finish(fiber)
    assert (bench.faults(), fiber.num_accesses) == (faults, 1)


def test_each_fiber_sees_its_own_window_at_one_address(bench):
    windows = [cxx.Window(2 * LOW) for _ in range(2)]
    regions = [bench.memory.adopt(window.storage, "local", "local") for window in windows]
    for number, window in enumerate(windows):
        bench.run("store", LOW, 0x0101 >> 8 * number, by=str(number), window=window)
    assert [region.storage[LOW : LOW + 2].tolist() for region in regions] == [[1, 1], [1, 0]]
    # The C library has no hooks, and must find the right window all the same.
    assert [bench.run("measure", LOW, window=window)[0][1] for window in windows] == [(2,), (1,)]
    assert bench.faults() == []
    bench.run("load", LOW, by="1", window=windows[0])
    assert bench.faults() == [FaultKind.RACE]


@pytest.mark.parametrize("address", [16, 2 * LOW - 2, LOW + 4096, 0x500000])
def test_a_narrow_address_in_no_region_stops_the_fiber(bench, address):
    window = cxx.Window(2 * LOW)
    region = bench.memory.adopt(window.storage[LOW : LOW + 4096], "local", "local")
    bench.run("store", LOW + 4092, 1, window=window)
    assert f"{address:#x}" in bench.stop("store", address, 1, window=window).message
    assert region.storage.sum() == 1


def test_a_spin_yields_and_then_synchronises(bench, zeros, marked):
    data, flag = zeros.address, zeros.address + 64
    consumer = bench.start("consume", data, flag, by="b")
    for _ in range(2):
        assert consumer.resume(0) == (cxx.SPINNING, (flag, 4))
    assert marked(consumer.span()) == "spin"
    bench.run("produce", data, flag, by="a")
    assert bench.finish(consumer, 1)[:2] == [(cxx.FLAG_LOAD, (flag, 4, 1)), ("loaded", (42,))]
    assert bench.faults() == []


def test_a_wait_that_ends_at_once_is_still_a_wait(bench, zeros):
    data, flag = zeros.address, zeros.address + 64
    bench.run("produce", data, flag, by="a")
    assert bench.finish(bench.start("consume", data, flag, by="b"), 1)[0] == (cxx.FLAG_LOAD, (flag, 4, 1))
    assert bench.faults() == []


def test_volatile_data_races_in_either_order(bench, zeros):
    bench.run("store_volatile", zeros.address, 1, by="a")
    assert bench.run("load_volatile", zeros.address, by="b")[0] == (cxx.FLAG_LOAD, (zeros.address, 4, 0))
    assert bench.faults() == [FaultKind.RACE]
    bench.run("load_volatile", zeros.address + 8, by="b")
    bench.run("store_volatile", zeros.address + 8, 1, by="a")
    assert bench.faults() == [FaultKind.RACE]


def test_a_spin_names_every_word_that_could_end_it(bench, zeros):
    fiber = bench.start("await_either", zeros.address)
    assert fiber.resume(0) == (cxx.SPINNING, (zeros.address, 4, zeros.address + 16, 4))
    bench.run("store", zeros.address + 16, 1, by="b")
    bench.finish(fiber, 1)
    assert bench.faults() == []


@pytest.mark.parametrize("entry", ["give_up", "give_up_by_static"])
def test_a_loop_that_counts_its_tries_only_polls(bench, zeros, entry):
    assert {name for name, _ in bench.run(entry, zeros.address, 600)} == {cxx.POLLING}


def test_a_poll_with_a_request_in_it_still_lets_others_run(bench, zeros):
    fiber = bench.start("poll_with_requests", zeros.address)
    assert {fiber.resume(0)[0] for _ in range(300)} == {"again", cxx.POLLING}


def test_every_access_to_a_watched_flag_is_handed_over(bench, zeros, marked):
    writer, reader = (
        bench.start("store", zeros.address, 9, by="a"),
        bench.start("load", zeros.address, by="b"),
    )
    for fiber in (writer, reader):
        fiber.watch_flags(zeros.address, zeros.address + 4)
    assert writer.resume(0) == (cxx.FLAG_STORE, (zeros.address, 4))
    assert (zeros.storage[0], marked(writer.span())) == (9, "store")
    assert bench.finish(reader)[:2] == [(cxx.FLAG_LOAD, (zeros.address, 4, 1)), ("loaded", (9,))]
    assert bench.faults() == []
