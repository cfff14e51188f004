"""Native shadow memory against a naive model that keeps every access, with full vector clocks."""

from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from drykernel.core.actors import Actor
from drykernel.core.faults import FaultKind
from drykernel.core.memory import Memory, Scan
from drykernel.core.session import Session, activated

SIZE = 2 * 4096 + 100
NUM_ACTORS = 4

actors = st.integers(0, NUM_ACTORS - 1)
bounds = st.sampled_from([0, 1, 4, 8, 64, 4092, 4096, 4097, 6144, 8192, 8200, SIZE]) | st.integers(0, SIZE)
ranges = st.tuples(bounds, bounds, st.sampled_from([1, 1, 1, 3, -1])).map(
    lambda drawn: np.arange(min(drawn[:2]), max(drawn[:2]))[:: drawn[2]]
)
steps = st.one_of(
    st.tuples(st.sampled_from(["read", "read", "write", "upload", "update"]), actors, ranges),
    st.tuples(st.just("copy"), actors, ranges, bounds),
    st.tuples(st.just("edge"), actors, actors, st.sampled_from(["", "", "unconfirmed"])),
    st.tuples(st.just("all_wait"), actors),
)


@dataclass
class Access:
    kind: str
    actor: int
    time: int
    covers: np.ndarray


class Model:
    def __init__(self):
        self.sure = np.eye(NUM_ACTORS, dtype=int)
        self.doubtful = np.eye(NUM_ACTORS, dtype=int)
        self.accesses = []
        self.defined = np.zeros(SIZE, bool)
        self.counts = np.zeros(SIZE, int)
        self.forgetful = False

    def edge(self, source, target, doubt):
        self.doubtful[target] = np.maximum(self.doubtful[target], self.doubtful[source])
        if not doubt:
            self.sure[target] = np.maximum(self.sure[target], self.sure[source])
        self.sure[source, source] += 1
        self.doubtful[source, source] += 1

    def access(self, kind, actor, positions):
        """Returns the gravest conflict: "race", "doubt" or None."""
        covers = np.zeros(SIZE, bool)
        covers[positions] = True
        unordered = [
            earlier
            for earlier in self.accesses
            if earlier.time > self.sure[actor, earlier.actor] and (earlier.covers & covers).any()
        ]
        conflicts = [earlier for earlier in unordered if kind == "write" or earlier.kind != kind]
        # Shadow memory keeps two unordered readers, or two updaters, and may miss a race with a third.
        others = [earlier for earlier in self.accesses if (earlier.covers & covers).any()]
        mixed = {earlier.kind for earlier in others} | {kind} >= {"read", "update"}
        self.forgetful |= len({earlier.actor for earlier in unordered}) > 1 or (
            mixed and bool(unordered) and not conflicts
        )
        self.accesses.append(Access(kind, actor, self.sure[actor, actor], covers))
        if any(earlier.time > self.doubtful[actor, earlier.actor] for earlier in conflicts):
            return "race"
        return "doubt" if conflicts else None


def view_of(region, positions):
    if not len(positions):
        return region.view(region.storage[:0])
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    return region.view(region.storage[positions[0] :: step][: len(positions)])


def mask_of(found):
    mask = np.zeros(SIZE, bool)
    for start, stop in found:
        mask[start:stop] = True
    return mask


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(steps, max_size=25))
def test_races_and_definedness_agree_with_vector_clocks(program):
    with activated(Session()):
        memory, model = Memory(), Model()
        region = memory.allocate(SIZE, "data", "global")
        team = [Actor(memory, f"actor {number}") for number in range(NUM_ACTORS)]
        exact = True
        for kind, who, *rest in program:
            actor = team[who]
            if kind in ("edge", "all_wait"):
                pairs = (
                    [(who, *rest)] if kind == "edge" else [(other, who, "") for other in range(NUM_ACTORS)]
                )
                pairs += [(who, other, "") for other in range(NUM_ACTORS)] if kind == "all_wait" else []
                for source, target, doubt in pairs:
                    team[target].acquire(team[source].release(), doubt)
                    model.edge(source, target, doubt)
                continue

            exact &= not model.forgetful
            expected = run_access(model, region, actor, who, kind, *rest)
            kinds = {fault.kind for fault in memory.native.take_faults()}
            raced = bool(kinds & {FaultKind.RACE, FaultKind.SAME_VALUE_RACE})
            assert not raced or "race" in expected
            assert not kinds or any(expected)
            if exact:
                assert raced == ("race" in expected)
                assert bool(kinds) == any(expected)
            # After a conflict a cell's last write no longer stands for the earlier ones.
            exact &= not any(expected)

        assert np.array_equal(mask_of(region.view().scan(Scan.UNDEFINED)), ~model.defined)
        assert np.array_equal(mask_of(region.view().scan(Scan.REWRITTEN)), model.counts > 1)


def run_access(model, region, actor, who, kind, positions, source_start=0):
    view = view_of(region, positions)
    if kind == "read":
        assert np.array_equal(mask_of(actor.read(view, 0))[: len(positions)], ~model.defined[positions])
        return [model.access("read", who, positions)]
    if kind == "update":
        actor.update(view, 0)
        return [model.access("update", who, positions)]
    if kind == "copy":
        source = np.arange(len(positions)) + min(source_start, SIZE - len(positions))
        actor.copy(view, view_of(region, source), 0)
        model.defined[positions] = model.defined[source]
        model.counts[positions] = np.where(model.defined[positions], model.counts[positions] + 1, 0)
        return [model.access("read", who, source), model.access("write", who, positions)]
    actor.write(view, 0, counted=kind == "write")
    model.defined[positions] = True
    model.counts[positions] = model.counts[positions] + 1 if kind == "write" else 0
    return [model.access("write", who, positions)]
