"""One pass over the inputs judges every golden and output, against values computed anew."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle import loops
from drykernel.oracle.collectives import storage
from drykernel.oracle.collectives.operations import Collective
from drykernel.oracle.collectives.parts import Cut, Limits, Truth
from drykernel.oracle.collectives.stages import Target
from drykernel.oracle.collectives.storage import Window
from drykernel.oracle.collectives.team import Team
from drykernel.oracle.loops import Array
from drykernel.oracle.mismatches import MAX_LISTED, Comparison, Mismatch
from drykernel.oracle.tolerances import EXACT, Tolerance

_MISMATCH = 1


@dataclass(frozen=True)
class Standard:
    """What a file is held to."""

    tolerance: Tolerance | None = None
    """None for the derived bound."""
    allow_non_finite: bool = False

    def text(self, collective: Collective, reduced: bool) -> str:
        if self.tolerance is not None:
            return str(self.tolerance)
        if not (reduced and collective.rounds):
            return str(EXACT)
        return f"derived for a {collective.reduce} of {collective.ranks} in any order"


@dataclass(frozen=True)
class Sample:
    """A cut of a file, beside what it should hold."""

    cut: Cut
    actual: Array
    expected: Array
    limits: Limits
    standard: Standard

    @classmethod
    def of(cls, path: Path, cut: Cut, truth: Truth, standard: Standard) -> Sample:
        expected, limits = cut.expected(truth)
        actual = storage.read(path, expected.dtype, cut.at, expected.size)
        return cls(cut, actual, expected, limits if standard.tolerance is None else None, standard)

    def scan(self, marks: NDArray[np.uint8] | None = None) -> loops.Scan:
        tolerance = self.standard.tolerance or EXACT
        return loops.scan(
            *(self.actual, self.expected, tolerance.atol, tolerance.rtol),
            limits=self.limits,
            marks=marks,
            allow_non_finite=self.standard.allow_non_finite,
            threads=1,
        )

    def marks(self) -> NDArray[np.uint8]:
        marks = np.empty(self.actual.size, np.uint8)
        self.scan(marks)
        return marks

    def described(self, indices: NDArray[np.int64], shape: tuple[int, ...]) -> list[Mismatch]:
        tolerance = self.standard.tolerance or EXACT
        number = int if self.actual.dtype.kind in "iu" else float
        places = np.transpose(np.unravel_index(self.cut.positions(indices), shape)).tolist()
        described = []
        for index, place in zip(indices, places, strict=True):
            actual, expected = number(self.actual[index]), number(self.expected[index])
            limit = 0.0 if self.limits is None else float(self.limits[index])
            threshold = tolerance.atol + tolerance.rtol * abs(expected) + limit
            described.append(Mismatch(tuple(place), actual, expected, abs(actual - expected), threshold))
        return described


@dataclass
class Tally:
    """Of one file. The order in which windows are added makes no difference."""

    mismatches: int = 0
    non_finite: int = 0
    max_error: float = 0.0
    first: list[Mismatch] = field(default_factory=list)
    first_non_finite: list[Mismatch] = field(default_factory=list)
    largest: list[Mismatch] = field(default_factory=list)
    failed_windows: set[Window] = field(default_factory=set)

    @property
    def failures(self) -> int:
        return self.mismatches + self.non_finite

    def add(self, other: Tally) -> None:
        self.mismatches += other.mismatches
        self.non_finite += other.non_finite
        self.max_error = max(self.max_error, other.max_error)
        self.first = _earliest(self.first + other.first)
        self.first_non_finite = _earliest(self.first_non_finite + other.first_non_finite)
        self.largest = sorted(self.largest + other.largest, key=lambda each: (-each.difference, each.index))[
            :1
        ]
        self.failed_windows |= other.failed_windows

    def comparison(self, name: str, target: Target, dtype: str, tolerance: str) -> Comparison:
        return Comparison(
            *(name, target.part.shape, dtype, tolerance),
            mismatches=self.mismatches,
            non_finite=self.non_finite,
            first=tuple(self.first),
            first_non_finite=tuple(self.first_non_finite),
            largest=next(iter(self.largest), None),
            max_error=self.max_error,
        )


def _earliest(mismatches: list[Mismatch]) -> list[Mismatch]:
    return sorted(mismatches, key=lambda each: each.index)[:MAX_LISTED]


def _failed(sample: Sample, scan: loops.Scan, shape: tuple[int, ...], window: Window) -> Tally:
    marks = sample.marks()
    wrong, non_finite = np.flatnonzero(marks == _MISMATCH), np.flatnonzero(marks > _MISMATCH)
    if not isinstance(sample.cut.at, int):
        wrong, non_finite = (each[np.argsort(sample.cut.at[each])] for each in (wrong, non_finite))
    worst = wrong[:0]
    if wrong.size:
        worst = wrong[[loops.scan(sample.actual[wrong], sample.expected[wrong], threads=1).largest_at]]
    listed = (sample.described(each, shape) for each in (wrong[:MAX_LISTED], non_finite[:MAX_LISTED], worst))
    first, first_non_finite, largest = listed
    return Tally(scan.mismatches, scan.non_finite, 0.0, first, first_non_finite, largest, {window})


def judge(
    collective: Collective, folder: Path, jobs: Sequence[tuple[Target, Standard]], team: Team
) -> dict[Target, Tally]:
    def work(window: Window, tallies: dict[int, Tally]) -> None:
        truth = Truth(collective, folder, window)
        for job, (target, standard) in enumerate(jobs):
            for cut in target.part.cuts(truth):
                sample, tally = Sample.of(target.path, cut, truth, standard), tallies[job]
                scan = sample.scan()
                tally.max_error = max(tally.max_error, scan.largest_error)
                if scan.mismatches or scan.non_finite:
                    tally.add(_failed(sample, scan, target.part.shape, window))

    windows = storage.windows(collective) if jobs else []
    results: Iterable[dict[int, Tally]] = team.spread(
        "verifying", windows, len(windows), work, lambda: defaultdict(Tally)
    )
    totals = {target: Tally() for target, _ in jobs}
    for result in results:
        for job, tally in result.items():
            totals[jobs[job][0]].add(tally)
    return totals
