"""The grid's epochs against a naive model with a full vector clock for every thread."""

import itertools
from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from drykernel import _native
from drykernel.core.actors import Actor
from drykernel.core.faults import FaultKind
from drykernel.core.memory import Memory
from drykernel.core.sites import Site, add_sites
from drykernel.targets.gpu.abi import SCALAR_CODES, AtomicOp, Scope, WarpOp
from drykernel.targets.gpu.greenlets import GreenletThreads

hooks = _native.gpu.thread

NUM_BLOCKS, BLOCK_THREADS, MAX_STEPS = 3, 34, 24
LANES = (0, 1, 2, 32, 33)
"""The threads that do anything: three of one warp and two of the next."""
THREADS = list(itertools.product(range(NUM_BLOCKS), LANES))
FLAGS_AT = 32
FIRST_SITE = add_sites([Site(None)] * MAX_STEPS)

some_threads = st.sets(st.sampled_from(THREADS), min_size=1, max_size=6)
one_thread = st.sets(st.sampled_from(THREADS), min_size=1, max_size=1)
cells = st.sampled_from([(0, 4), (0, 4), (0, 4), (4, 4), (0, 8), (2, 1), (3, 1)])
plain_steps = [
    st.tuples(st.just("read"), some_threads, cells),
    st.tuples(st.just("write"), one_thread, cells),
    st.tuples(st.just("barrier")),
    st.tuples(st.just("syncwarp"), st.just(0xFFFFFFFF)),
]
other_steps = [
    st.tuples(st.just("update"), some_threads, st.sampled_from([(0, 4), (4, 4)])),
    st.tuples(st.just("syncwarp"), st.sampled_from([0b011, 0b110])),
    st.tuples(st.just("fence"), some_threads),
    st.tuples(st.just("update"), some_threads, st.sampled_from([(FLAGS_AT, 4), (FLAGS_AT + 4, 4)])),
    st.tuples(st.just("grid_barrier")),
    st.tuples(st.just("sleep")),
]


@dataclass
class Clocks:
    sure: np.ndarray
    doubtful: np.ndarray
    released: np.ndarray


class Model:
    """Told of each step as the grid runs it."""

    def __init__(self):
        own = np.eye(len(THREADS), dtype=int)
        self.clocks = {thread: Clocks(own[at], own[at], 0 * own[at]) for at, thread in enumerate(THREADS)}
        self.flags, self.accesses, self.meetings = {}, [], {}
        self.races, self.doubts = set(), set()

    def access(self, thread, step, kind, offset, size):
        clocks, number = self.clocks[thread], THREADS.index(thread)
        for other, time, other_step, other_kind, start, stop in self.accesses:
            conflicts = start < offset + size and offset < stop and (kind == "write" or kind != other_kind)
            if conflicts and time > clocks.sure[other]:
                (self.races if time > clocks.doubtful[other] else self.doubts).add((step, other_step))
        self.accesses.append((number, clocks.sure[number], step, kind, offset, offset + size))
        if kind == "update":
            flag = self.flags.get(offset, 0)
            clocks.doubtful = np.maximum(clocks.doubtful, flag)
            self.flags[offset] = np.maximum(flag, clocks.released)
        elif kind == "write":
            self.flags.pop(offset // 4 * 4, None)

    def fence(self, thread):
        clocks = self.clocks[thread]
        clocks.released = clocks.sure = clocks.doubtful
        self._tick(thread)

    def arrive(self, thread, meeting):
        clocks = self.clocks[thread]
        self.meetings.setdefault(meeting, []).append((clocks.sure, clocks.doubtful, clocks.released))

    def leave(self, thread, meeting, *, pools_releases=True):
        sure, doubtful, released = np.max(self.meetings[meeting], axis=0)
        self.clocks[thread] = Clocks(
            sure, doubtful, released if pools_releases else self.clocks[thread].released
        )
        self._tick(thread)

    def _tick(self, thread):
        clocks, own = self.clocks[thread], np.eye(len(THREADS), dtype=int)[THREADS.index(thread)]
        clocks.sure, clocks.doubtful = clocks.sure + own, clocks.doubtful + own


def run(program, seed):
    """The model, and the pairs of steps that the grid reports as races and as doubtful."""
    memory, model = Memory(), Model()
    region = memory.adopt(np.zeros(64, np.uint8), "data", "global")

    def body():
        thread = block, lane = hooks.block_idx()[0], hooks.linear_thread()
        active = lane in LANES
        for step, (kind, *rest) in enumerate(program):
            site = FIRST_SITE + step
            if kind in ("barrier", "grid_barrier", "syncwarp"):
                if kind == "syncwarp" and not rest[0] >> lane % 32 & 1:
                    continue
                meeting = (
                    step,
                    block if kind != "grid_barrier" else 0,
                    lane // 32 if kind == "syncwarp" else 0,
                )
                if active:
                    model.arrive(thread, meeting)
                if kind == "syncwarp":
                    hooks.warp(site, WarpOp.SYNC, rest[0], 0, 0, 32, 0)
                elif kind == "barrier":
                    hooks.barrier(site, False)
                else:
                    hooks.grid_barrier(site)
                if active:
                    model.leave(thread, meeting, pools_releases=kind != "grid_barrier")
            elif kind == "sleep":
                hooks.sleep(site)
            elif thread in rest[0] and kind == "fence":
                hooks.fence(Scope.DEVICE)
                model.fence(thread)
            elif thread in rest[0]:
                offset, size = rest[1]
                access(kind, site, region.address + offset, size)
                model.access(thread, step, kind, offset, size)

    threads = GreenletThreads(body)
    config = _native.gpu.Config((NUM_BLOCKS, 1, 1), (BLOCK_THREADS, 1, 1), 0, NUM_BLOCKS, True, 0)
    grid = _native.gpu.Grid(
        Actor(memory, "stream").native, _native.Policy(seed), config, threads.native_body()
    )
    while (progress := grid.run()) == 1:
        pass
    assert progress == 0

    def pairs(*kinds):
        faults = [fault for fault in grid.faults() if fault.kind in kinds]
        return {(fault.access.site - FIRST_SITE, fault.other.site - FIRST_SITE) for fault in faults}

    return model, pairs(FaultKind.RACE, FaultKind.SAME_VALUE_RACE), pairs(FaultKind.DOUBTFUL_RACE)


def access(kind, site, address, size):
    if kind == "read":
        hooks.load(site, address, size, size)
    elif kind == "write":
        hooks.store(site, address, bytes(size), size, 0)
    else:
        hooks.atomic(site, address, AtomicOp.ADD, SCALAR_CODES["int32"], 1, 0, Scope.DEVICE, 0)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.one_of(plain_steps), max_size=8), st.integers(0, 5))
def test_barrier_programs_have_a_race_exactly_when_the_model_finds_one(program, seed):
    model, races, doubts = run(program, seed)
    assert races <= model.races
    assert bool(races) == bool(model.races)
    assert not doubts


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.one_of(plain_steps + other_steps), max_size=MAX_STEPS), st.integers(0, 5))
def test_no_race_is_invented_around_fences_atomics_and_partial_masks(program, seed):
    model, races, doubts = run(program, seed)
    assert races <= model.races
    assert doubts <= model.races | model.doubts


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    one_thread,
    one_thread,
    st.lists(st.one_of(plain_steps[2:] + other_steps[1:]), max_size=10),
    st.integers(0, 5),
)
def test_one_write_and_one_read_are_ordered_exactly_as_in_the_model(writer, reader, between, seed):
    model, races, doubts = run([("write", writer, (0, 4)), *between, ("read", reader, (0, 4))], seed)
    assert (races, doubts) == (model.races, model.doubts)


def test_a_hand_over_needs_both_fences():
    writer, reader = {(0, 0)}, {(2, 33)}
    flag = (FLAGS_AT, 4)
    program = [
        ("write", writer, (0, 4)),
        ("fence", writer),
        ("update", writer, flag),
        ("update", reader, flag),
        ("fence", reader),
        ("read", reader, (0, 4)),
    ]
    assert run(program, 0)[1:] == (set(), set())
    assert run(program[:4] + program[5:], 0)[1:] == (set(), {(4, 0)})
    assert run(program[:1] + program[2:], 0)[1:] == ({(4, 0)}, set())
