"""Races and early reads: who collides, why nothing orders them, and the likely fix."""

from __future__ import annotations

import linecache
from dataclasses import dataclass

from drykernel import _native
from drykernel.core.faults import UNFENCED, Action, Fault, FaultKind, Witness
from drykernel.core.findings import Finding, Kind, Severity
from drykernel.core.spans import Span
from drykernel.core.wording import counted
from drykernel.targets.gpu.diagnose.scene import Array, Scene

RACE_KINDS = (FaultKind.RACE, FaultKind.SAME_VALUE_RACE, FaultKind.DOUBTFUL_RACE)


def race_findings(scene: Scene, faults: list[Fault]) -> list[Finding]:
    """One finding for each array and pair of lines, whichever way round the accesses came."""
    groups: dict[object, list[Fault]] = {}
    for fault in faults:
        if fault.kind in RACE_KINDS and not _only_starts_exchange(fault):
            lines = frozenset(_line(scene.span(witness)) for witness in (fault.access, fault.other))
            groups.setdefault((fault.region, fault.declared, lines), []).append(fault)
    return [_Race.of(scene, group).finding() for group in groups.values()]


def _line(span: Span | None) -> tuple[str, int] | None:
    return None if span is None else (span.file, span.line)


def _only_starts_exchange(fault: Fault) -> bool:
    """A compare-and-swap loop's first guess, logged before the loop showed what it was."""
    pairs = ((fault.access, fault.other), (fault.other, fault.access))
    return any(
        load.action == Action.READ
        and other.action == Action.UPDATE
        and _native.gpu.starts_exchange(load.site)
        for load, other in pairs
    )


@dataclass(frozen=True)
class _Race:
    scene: Scene
    group: list[Fault]
    fault: Fault
    """The gravest record of the group."""
    array: Array
    main: Witness
    other: Witness

    @classmethod
    def of(cls, scene: Scene, group: list[Fault]) -> _Race:
        def rank(witness: Witness) -> tuple[bool, bool, int]:
            span = scene.span(witness)
            return not scene.is_host(witness), witness.action != Action.READ, -(span.line if span else 0)

        fault = min(group, key=lambda fault: (fault.kind, fault.access.action, -fault.num_bytes))
        main, other = sorted((fault.access, fault.other), key=rank)
        return cls(scene, group, fault, scene.array_of(fault), main, other)

    def finding(self) -> Finding:
        scene, fault = self.scene, self.fault
        across_streams = self.main.actor != self.other.actor
        if scene.is_host(self.main):
            message, notes, advice = self._against_host()
        elif across_streams:
            message, notes, advice = self._across_streams()
        else:
            message, notes, advice = self._within_launch()

        if fault.kind == FaultKind.SAME_VALUE_RACE:
            notes.append(
                "the writes store the same value, so the result is right, but they are a race by the rules"
            )
        elif fault.kind == FaultKind.DOUBTFUL_RACE and fault.details[0] == UNFENCED:
            message = f"`{self._element}` is handed over, but its receiver has no fence"
            notes = [
                "the flag is published after a fence; in practice that is enough, by the rules it is not"
            ]
            advice = "call `cuda.threadfence()` after the atomic operation that reads the flag"
        elif fault.kind == FaultKind.DOUBTFUL_RACE:
            notes.append(scene.memory.doubts[fault.details[0]])
        if (num_elements := self.array.num_concerned(fault)) > 1:
            notes.append(f"{num_elements:,} elements are affected: {self.array.extent(fault)}")
        if self.array.description:
            notes.append(self.array.description)

        early = scene.is_host(self.main) and self.main.action == Action.READ
        return Finding(
            Kind.EARLY_READ if early else Kind.RACE,
            Severity.ERROR if fault.kind == FaultKind.RACE else Severity.WARNING,
            message,
            scene.accessed(self.main, with_stream=across_streams)
            + scene.accessed(self.other, with_stream=across_streams),
            tuple(notes),
            advice,
            max(fault.count for fault in self.group),
            self.array.name,
        )

    @property
    def _element(self) -> str:
        return self.array.element(self.fault.position)

    @property
    def _what_happens(self) -> str:
        first, second = Action(self.main.action).done, Action(self.other.action).done
        return f"`{self._element}` is {first if first == second else f'{first} and {second}'}"

    def _against_host(self) -> tuple[str, list[str], str]:
        job = self.scene.memory.job(self.other.job).description
        verb = "reads" if self.main.action == Action.READ else "writes"
        use = "read" if self.other.action == Action.READ else "write"
        return (
            f"the host {verb} `{self._element}` while {job} may still {use} it",
            ["launches and asynchronous copies return at once, before their work is done"],
            "first wait for the work: `stream.synchronize()` or `cuda.synchronize()`",
        )

    def _across_streams(self) -> tuple[str, list[str], str]:
        return (
            f"{self._what_happens} in two streams that nothing orders",
            ["work in different streams can run at the same time, or in either order"],
            "use one stream for both, or record an event after the first and make the second stream wait for it",
        )

    def _within_launch(self) -> tuple[str, list[str], str]:
        if (repeated := self._everyones_work()) is not None:
            return repeated
        same_block = self.main.team == self.other.team
        by_whom = "by different threads" if same_block else "by different blocks"
        actions = {self.main.action, self.other.action}
        if self.scene.plain:
            return (
                f"{self._what_happens} by different threads",
                ["on a GPU the threads run at the same time, in no fixed order"],
                "give each thread an element of its own to write, which no other thread reads",
            )
        if self._is_lost_update():
            return (
                f"`{self._element}` is updated {by_whom} at once, so updates can be lost",
                [
                    "reading, computing and writing back are separate steps, and other threads come between them"
                ],
                f"use an atomic operation, such as `cuda.atomic.add({self.array.name}, index, value)`",
            )
        notes = (
            [] if same_block else ["blocks run in any order, and `cuda.syncthreads()` orders only one block"]
        )
        if Action.UPDATE in actions:
            notes.append("an atomic operation is safe only against other atomic operations")
        if actions == {Action.WRITE} and self.main.site == self.other.site:
            return f"{self._what_happens} {by_whom}", notes, self._ownership_advice()
        if same_block:
            return f"{self._what_happens} with no barrier between", notes, self._barrier_advice()
        advice = "write the results to another array, or finish the first step in a launch of its own"
        if self._uses_atomics_as_flags():
            advice = "to hand data over, call `cuda.threadfence()` before the atomic that signals, and after the one that receives"
        return f"{self._what_happens} {by_whom}", notes, advice

    def _rewrites(self) -> list[Fault]:
        """The records of one line's write against the same write of another thread."""
        return [
            fault
            for fault in self.group
            if fault.access.site == fault.other.site
            and fault.access.action == fault.other.action == Action.WRITE
        ]

    def _is_lost_update(self) -> bool:
        reads = any(Action.READ in (fault.access.action, fault.other.action) for fault in self.group)
        return reads and bool(self._rewrites())

    def _everyones_work(self) -> tuple[str, list[str], str] | None:
        rewrites, geometry = self._rewrites(), self.scene.geometry
        if not rewrites or geometry is None:
            return None
        # The first thread to write collides with nobody.
        num_threads = max(fault.num_actors for fault in rewrites) + 1
        num_elements = max(self.array.num_concerned(fault) for fault in rewrites)
        if num_elements < 2 or sum(fault.count for fault in rewrites) < (num_threads - 1) * num_elements:
            return None
        if num_threads < min(geometry.num_threads, num_elements):
            return None
        own_index = "block * threads_per_block + thread" if self.scene.plain else "cuda.grid(1)"
        return (
            f"every thread does everyone's work: {counted(num_threads, 'thread')} each write "
            f"the same {num_elements:,} elements of `{self.array.name}`",
            ["the kernel is the work of one thread; the launch is the loop that runs it for all"],
            f"drop the loop over the data, and let each thread handle its own element: `i = {own_index}`",
        )

    def _ownership_advice(self) -> str:
        if self.main.lane == self.other.lane and self.array.num_concerned(self.fault) > 1:
            return "the same thread of each block writes it: make the index depend on the block, as `cuda.grid(1)` does"
        return "let one thread write it, or give each thread an element of its own"

    def _barrier_advice(self) -> str:
        first, second = self.scene.span(self.main), self.scene.span(self.other)
        if first is None or second is None or first.file != second.file:
            return "call `cuda.syncthreads()` between the two, where every thread of the block reaches it"
        low, high = sorted((first.line, second.line))
        if low == high:
            return "let all threads read into a variable, call `cuda.syncthreads()`, and only then write"
        if any(
            "syncthreads" in linecache.getline(first.file, line).partition("#")[0]
            for line in range(low, high)
        ):
            return (
                f"if a loop comes back to line {low}, call `cuda.syncthreads()` after line {high} too: "
                "the next round must not start before every thread has finished this one"
            )
        return f"call `cuda.syncthreads()` between lines {low} and {high}, where every thread of the block reaches it"

    def _uses_atomics_as_flags(self) -> bool:
        spans = [span for witness in (self.main, self.other) if (span := self.scene.span(witness))]
        return Action.UPDATE not in (self.main.action, self.other.action) and any(
            "atomic." in linecache.getline(span.file, line)
            for span in spans
            for line in range(span.line - _NEARBY_LINES, span.line + _NEARBY_LINES + 1)
        )


_NEARBY_LINES = 3
