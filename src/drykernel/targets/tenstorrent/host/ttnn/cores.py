"""Coordinates, rectangles and sets of cores, and dealing work out to them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from drykernel.targets.tenstorrent.arch import Coord
from drykernel.targets.tenstorrent.host.grids import cores_in

_MAX_COORDINATE = 255


@dataclass(frozen=True, order=True, init=False)
class CoreCoord:
    x: int
    y: int

    def __init__(self, x: Any, y: int | None = None) -> None:
        pair = [operator.index(value) for value in (x if y is None else (x, y))]
        if len(pair) != 2 or not all(0 <= value <= _MAX_COORDINATE for value in pair):
            raise TypeError(f"a CoreCoord is an x and a y from 0 to {_MAX_COORDINATE}, not {pair}")
        object.__setattr__(self, "x", pair[0])
        object.__setattr__(self, "y", pair[1])

    def __iter__(self) -> Iterator[int]:
        return iter((self.x, self.y))

    def __repr__(self) -> str:
        return f"(x={self.x},y={self.y})"


@dataclass(frozen=True, kw_only=True)
class CoreGrid:
    x: int
    y: int

    @property
    def num_cores(self) -> int:
        return self.x * self.y


@dataclass(frozen=True, order=True)
class CoreRange:
    """Both corners belong to it."""

    start: CoreCoord
    end: CoreCoord

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", CoreCoord(self.start))
        object.__setattr__(self, "end", CoreCoord(self.end))
        if self.start.x > self.end.x or self.start.y > self.end.y:
            raise RuntimeError(f"a CoreRange cannot start at {self.start} and end at {self.end}")

    def __repr__(self) -> str:
        return f"[{self.start} - {self.end}]"

    def grid_size(self) -> CoreCoord:
        return CoreCoord(self.end.x - self.start.x + 1, self.end.y - self.start.y + 1)

    def contains(self, other: CoreCoord | CoreRange | CoreRangeSet) -> bool:
        return set(coords_of(other)) <= set(coords_of(self))


class CoreRangeSet:
    def __init__(self, core_ranges: Iterable[CoreRange] = ()) -> None:
        self._ranges = sorted(core_ranges) if isinstance(core_ranges, set) else list(core_ranges)
        if not all(isinstance(each, CoreRange) for each in self._ranges):
            raise TypeError("a CoreRangeSet is made of a list or set of CoreRange")
        if len(set(coords_of(self))) != self.num_cores():
            raise RuntimeError(f"the ranges of a CoreRangeSet must not overlap: {self}")

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self._ranges)) + "}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CoreRangeSet) and self._ranges == other._ranges

    def __hash__(self) -> int:
        return hash(tuple(self._ranges))

    def ranges(self) -> list[CoreRange]:
        return list(self._ranges)

    def size(self) -> int:
        return len(self._ranges)

    def empty(self) -> bool:
        return not self._ranges

    def num_cores(self) -> int:
        return len(coords_of(self))

    def bounding_box(self) -> CoreRange:
        if self.empty():
            raise RuntimeError("an empty CoreRangeSet has no bounding box")
        xs, ys = zip(*coords_of(self), strict=True)
        return CoreRange(CoreCoord(min(xs), min(ys)), CoreCoord(max(xs), max(ys)))

    def contains(self, other: CoreCoord | CoreRange | CoreRangeSet) -> bool:
        return set(coords_of(other)) <= set(coords_of(self))

    def subtract(self, other: CoreRangeSet) -> CoreRangeSet:
        return _covering(set(coords_of(self)) - set(coords_of(other)))

    def merge(self, other: CoreRangeSet) -> CoreRangeSet:
        return _covering({*coords_of(self), *coords_of(other)})


def coords_of(cores: CoreCoord | CoreRange | CoreRangeSet, *, row_wise: bool = True) -> tuple[Coord, ...]:
    if isinstance(cores, CoreCoord):
        return ((cores.x, cores.y),)
    if not isinstance(cores, CoreRange | CoreRangeSet):
        raise TypeError(f"cores are given as a CoreRangeSet, not as {type(cores).__name__}")
    ranges = [cores] if isinstance(cores, CoreRange) else cores.ranges()
    return cores_in(((r.start.x, r.start.y, r.end.x, r.end.y) for r in ranges), row_wise=row_wise)


def _covering(cores: set[Coord]) -> CoreRangeSet:
    """Runs along each row, joined with equal runs in the rows below."""
    left, ranges = set(cores), []
    for x, y in sorted(cores, key=lambda core: core[::-1]):
        if (x, y) in left:
            last_x, last_y = x, y
            while (last_x + 1, y) in left:
                last_x += 1
            while all((column, last_y + 1) in left for column in range(x, last_x + 1)):
                last_y += 1
            ranges.append(CoreRange(CoreCoord(x, y), CoreCoord(last_x, last_y)))
            left -= set(coords_of(ranges[-1]))
    return CoreRangeSet(ranges)


def whole_grid(grid: CoreRangeSet | CoreCoord | CoreGrid) -> CoreRangeSet:
    if isinstance(grid, CoreRangeSet):
        return grid
    return CoreRangeSet([CoreRange(CoreCoord(0, 0), CoreCoord(grid.x - 1, grid.y - 1))])


def _run_of_cores(grid: CoreRangeSet, first: int, count: int, row_wise: bool) -> CoreRangeSet:
    """`count` cores of the grid from its `first`: whole lines as rectangles, and the ends of lines."""
    if first + count > grid.num_cores():
        raise RuntimeError(f"{count} cores are asked for, but the grid has only {grid.num_cores() - first}")
    ranges = []
    for part in grid.ranges():
        cores = coords_of(part, row_wise=row_wise)
        line = part.grid_size().x if row_wise else part.grid_size().y
        while count and first < len(cores):
            taken = min(count, len(cores) - first)
            taken = min(taken, line - first % line) if first % line or taken < line else taken // line * line
            ranges.append(CoreRange(CoreCoord(cores[first]), CoreCoord(cores[first + taken - 1])))
            first, count = first + taken, count - taken
        first = max(first - len(cores), 0)
    return CoreRangeSet(ranges)


def num_cores_to_corerangeset(
    target_num_cores: int, grid_size: CoreCoord | CoreGrid, row_wise: bool = False
) -> CoreRangeSet:
    return _run_of_cores(whole_grid(grid_size), 0, target_num_cores, row_wise)


def split_work_to_cores(
    core_grid: CoreRangeSet | CoreCoord, units_to_divide: int, row_wise: bool = False
) -> tuple[int, CoreRangeSet, CoreRangeSet, CoreRangeSet, int, int]:
    """How many cores are used, those cores, two groups of them, and the units for a core of each group."""
    grid = whole_grid(core_grid)
    if units_to_divide == 0:
        return 0, CoreRangeSet(), CoreRangeSet(), CoreRangeSet(), 0, 0
    if grid.empty() or units_to_divide < 0:
        raise RuntimeError(f"{units_to_divide} units cannot be split over {grid.num_cores()} cores")
    used = min(units_to_divide, grid.num_cores())
    each, busier = divmod(units_to_divide, used)
    cores = _run_of_cores(grid, 0, used, row_wise)
    if busier == 0:
        return used, cores, cores, CoreRangeSet(), each, 0
    groups = _run_of_cores(grid, 0, busier, row_wise), _run_of_cores(grid, busier, used - busier, row_wise)
    return used, cores, *groups, each + 1, each


def corerange_to_cores(
    core_range_set: CoreRangeSet, max_cores: int | None = None, row_wise: bool = False
) -> list[CoreCoord]:
    return [CoreCoord(core) for core in coords_of(core_range_set, row_wise=row_wise)[:max_cores]]


def grid_to_cores(
    num_cores: int, grid_size_x: int, grid_size_y: int, row_wise: bool = False
) -> list[CoreCoord]:
    cores = num_cores_to_corerangeset(num_cores, CoreCoord(grid_size_x, grid_size_y), row_wise)
    return corerange_to_cores(cores, row_wise=row_wise)
