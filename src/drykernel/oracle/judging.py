"""The comparison rule, piece by piece: which elements fail, and by how much."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle import loops
from drykernel.oracle.layouts import Indices
from drykernel.oracle.tolerances import Tolerance

Slack = Callable[[Indices], NDArray[np.float64]]
"""For elements with these row-major numbers, what to add to the tolerance's threshold."""

PASSED, MISMATCH, NON_FINITE = 0, 1, 2


@dataclass(frozen=True)
class Marks:
    marks: NDArray[np.uint8]
    failures: int
    largest_error: float


@dataclass(frozen=True)
class Rule:
    tolerance: Tolerance
    slack: Slack | None = None
    allow_non_finite: bool = False

    def judge(self, actual: NDArray[Any], expected: NDArray[Any], start: int) -> Marks:
        """A run of elements that begins at the row-major number `start`."""
        marks = np.empty(actual.size, np.uint8)
        limits = self.slack(np.arange(start, start + actual.size)) if self.slack else None
        atol, rtol = self.tolerance.atol, self.tolerance.rtol
        if loops.supports(actual.dtype, expected.dtype):
            found = loops.scan(
                actual,
                expected,
                atol,
                rtol,
                limits=limits,
                marks=marks,
                allow_non_finite=self.allow_non_finite,
            )
            return Marks(marks, found.mismatches + found.non_finite, found.largest_error)
        errors = differences(actual, expected)
        finite = np.isfinite(actual) & np.isfinite(expected)
        agreed = (actual == expected) if self.allow_non_finite else False
        too_far = errors > self._thresholds(expected, limits)
        marks[...] = np.where(finite, too_far * MISMATCH, np.where(agreed, PASSED, NON_FINITE))
        return Marks(marks, int(np.count_nonzero(marks)), float(errors.max(where=finite, initial=0)))

    def thresholds(self, expected: NDArray[Any], numbers: Indices) -> NDArray[np.float64]:
        return self._thresholds(expected, self.slack(numbers) if self.slack else None)

    def _thresholds(self, expected: NDArray[Any], limits: NDArray[np.float64] | None) -> NDArray[np.float64]:
        thresholds = self.tolerance.atol + self.tolerance.rtol * np.abs(expected.astype(np.float64))
        return np.asarray(thresholds if limits is None else thresholds + limits)

    def close(self, actual: NDArray[Any], expected: NDArray[Any], numbers: Indices) -> NDArray[np.bool_]:
        """For any elements. Here equal non-finite values agree: a NaN that was moved is still that NaN."""
        errors = differences(actual, expected)
        within = (errors <= self.thresholds(expected, numbers)) & np.isfinite(errors)
        return np.asarray(within | same(actual, expected))


def same(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    if first.dtype != second.dtype:
        first, second = widened(first), widened(second)
    return np.asarray((first == second) | ((first != first) & (second != second)))


def widened(values: NDArray[Any]) -> NDArray[Any]:
    """In a type of NumPy's own that holds them exactly, and that mixes with any other such."""
    wide_integer = values.dtype.kind in "iu" and values.itemsize == 8
    return values.astype(np.longdouble if wide_integer else np.float64)


def differences(actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """`|actual - expected|`, which between integers is exact and cannot overflow."""
    integers = actual.dtype.kind in "iub" and expected.dtype.kind in "iub"
    if integers and np.result_type(actual, expected).kind != "f":
        high, low = np.maximum(actual, expected), np.minimum(actual, expected)
        return np.asarray(high.astype(np.uint64) - low.astype(np.uint64))
    return np.asarray(np.abs(widened(actual) - widened(expected)))
