"""The failures of one comparison, and the test that a proposed cause has to pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle.judging import Rule, widened
from drykernel.oracle.layouts import Indices
from drykernel.oracle.shapes import as_matrix
from drykernel.oracle.values import Values, pieces

Test = Callable[[Indices], NDArray[np.bool_]]
"""Which of the elements with these row-major numbers are what a cause would make them."""

_SAMPLE = 64
_MIN_DISTINCT = 4
"""A cause that holds for the wrong elements alone could be chance with fewer different values than this."""


class Reach(IntEnum):
    NOTHING = 0
    FAILURES = 1
    EVERYTHING = 2

    @property
    def subject(self) -> str:
        return "the values" if self is Reach.EVERYTHING else "the wrong values"


class Evidence:
    def __init__(
        self, actual: Values, expected: Values, rule: Rule, progress: Callable[[str, int, int], None] | None
    ) -> None:
        self.actual, self.expected, self.rule, self._progress = actual, expected, rule, progress
        self.count = actual.count
        self.rows, self.columns = as_matrix(actual.shape)
        self.failures = 0
        samples, left, right = [], self.columns, 0
        for _, failed in self.pieces():
            if failed.size:
                self.failures += failed.size
                samples.append(spread(failed, _SAMPLE))
                columns = failed % self.columns
                left, right = min(left, int(columns.min())), max(right, int(columns.max()) + 1)
        self.sample = spread(np.concatenate(samples), _SAMPLE)
        """Failures from the first to the last."""
        self.extent = range(int(self.sample[0]), int(self.sample[-1]) + 1)
        self.box = (
            range(self.extent[0] // self.columns, self.extent[-1] // self.columns + 1),
            range(left, right),
        )
        """The rows and the columns that hold all failures."""
        self.got, self.wanted = self.peek(actual, self.sample), self.peek(expected, self.sample)
        self.distinct = np.unique(widened(self.got)).size
        """How many different wrong values the sample has."""

    def ranges(self) -> Iterator[tuple[int, int]]:
        for start, stop in pieces(self.actual, self.expected):
            if self._progress is not None:
                self._progress("looking for the cause", stop, self.count)
            yield start, stop

    def pieces(self) -> Iterator[tuple[Indices, Indices]]:
        """The numbers of each piece's elements, and of those that fail."""
        for start, stop in self.ranges():
            judged = self.rule.judge(self.actual.run(start, stop), self.expected.run(start, stop), start)
            yield np.arange(start, stop), start + np.flatnonzero(judged.marks)

    @staticmethod
    def peek(values: Values, numbers: Indices) -> NDArray[Any]:
        """For elements from all over a file, each of which would keep its pages in memory."""
        found = values.take(numbers)
        values.release()
        return found

    def equals(self, predict: Callable[[Indices], NDArray[Any]]) -> Test:
        """The test that the actual values are the predicted ones, within the tolerance."""
        return lambda numbers: self.rule.close(self.actual.take(numbers), predict(numbers), numbers)

    def comes_from(self, source: Callable[[Indices], Indices]) -> Test:
        """The test that each element holds what is expected at another place."""

        def test(numbers: Indices) -> NDArray[np.bool_]:
            places = source(numbers)
            return self.rule.close(self.actual.take(numbers), self.expected.take(places), places)

        return test

    def reach(self, test: Test, *, by_chance: bool = True) -> Reach:
        """How much passes the test. Say if a few elements could not pass it `by_chance`."""
        if not test(self.sample[:2]).all() or not test(self.sample).all():
            return Reach.NOTHING
        reach = Reach.EVERYTHING
        for numbers, failed in self.pieces():
            if reach is Reach.EVERYTHING and test(numbers).all():
                continue
            reach = Reach.FAILURES
            if (by_chance and self.distinct < _MIN_DISTINCT) or (failed.size and not test(failed).all()):
                return Reach.NOTHING
        return reach


def spread(numbers: Indices, most: int) -> Indices:
    """The first, the last and some between, at uneven steps so that they fall in different columns."""
    if numbers.size <= most:
        return numbers
    fractions = np.append(np.arange(most - 1) * 0.6180339887 % 1, 1)
    return numbers.take(np.unique((fractions * (numbers.size - 1)).astype(np.int64)))
