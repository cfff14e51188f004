"""What each rank holds after a collective, as a map from the inputs' elements to those of its file."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle import loops
from drykernel.oracle.collectives import storage
from drykernel.oracle.collectives.operations import SCATTERING, Collective
from drykernel.oracle.collectives.storage import Positions, Window
from drykernel.oracle.loops import Array
from drykernel.oracle.partitions import ceil_div, split
from drykernel.oracle.shapes import Shape

REDUCED = -1
"""The source of a value that comes from all ranks, not from one."""

Limits = NDArray[np.float64] | None


class Truth:
    """One window of the inputs, and of their reduction. Each is loaded when first needed."""

    def __init__(
        self, collective: Collective, folder: Path, window: Window, *, with_limits: bool = True
    ) -> None:
        self.collective = collective
        self.window = window
        self._folder = folder
        self._with_limits = with_limits and collective.rounds
        self._inputs: dict[int, Array] = {}
        self._reduced: tuple[Array, Limits] | None = None
        self._unclaimable: dict[int, NDArray[np.bool_]] = {}
        self._owners: NDArray[np.int32] | None = None

    def read(self, path: Path) -> Array:
        return storage.read(path, self.collective.number.dtype, self.window.start, self.window.size)

    def input(self, rank: int) -> Array:
        if rank not in self._inputs:
            self._inputs[rank] = self.read(self._folder / storage.file_name(rank, "input"))
        return self._inputs[rank]

    def has_all_inputs(self) -> bool:
        """A broadcast or scatter needs only the root's."""
        size_bytes = self.collective.number.size_bytes(self.collective.size)
        paths = (self._folder / storage.file_name(rank, "input") for rank in range(self.collective.ranks))
        return all(path.is_file() and path.stat().st_size == size_bytes for path in paths)

    def values(self, source: int) -> tuple[Array, Limits]:
        """With how far an honest result may lie from each, unless it must be equal."""
        if source != REDUCED:
            return self.input(source), None
        if self._reduced is None:
            limits = np.empty(self.window.size) if self._with_limits else None
            inputs = [self.input(rank) for rank in range(self.collective.ranks)]
            self._reduced = loops.reduce(inputs, self.collective.reduce, limits), limits
        return self._reduced

    def unclaimable(self, source: int) -> NDArray[np.bool_]:
        """Where zero is a right value, so that no golden can show whose share it is."""
        if source not in self._unclaimable:
            values, limits = self.values(source)
            marks = np.empty(values.size, np.uint8)
            loops.scan(np.zeros_like(values), values, limits=limits, marks=marks, threads=1)
            self._unclaimable[source] = marks == 0
        return self._unclaimable[source]

    def owners(self) -> NDArray[np.int32]:
        """The rank whose share has each element."""
        if self._owners is None:
            collective, window = self.collective, self.window
            rows, columns = (np.arange(axis.start, axis.stop) for axis in (window.rows, window.columns))
            if collective.tile is None:
                stops = [share.stop for share in split(collective.rows, collective.ranks)]
                owners = np.repeat(np.searchsorted(stops, rows, "right"), columns.size)
            else:
                height, width = collective.tile
                first_tiles = rows // height * ceil_div(collective.columns, width)
                owners = np.add.outer(first_tiles, columns // width).ravel() % collective.ranks
            self._owners = owners.astype(np.int32)
        return self._owners


@dataclass(frozen=True)
class Cut:
    """The elements of a window that go from one source to one file."""

    source: int
    chosen: slice | NDArray[np.int64]
    at: Positions
    kept: NDArray[np.bool_] | None = None
    """The others are zero in the file."""

    def taken(self, values: Array) -> Array:
        values = values[self.chosen]
        if self.kept is None:
            return values
        bits: Array = values.view(f"u{values.itemsize}") * self.kept
        return bits.view(values.dtype)

    def expected(self, truth: Truth) -> tuple[Array, Limits]:
        values, limits = truth.values(self.source)
        return self.taken(values), None if limits is None else self.taken(limits)

    def positions(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        return indices + self.at if isinstance(self.at, int) else self.at[indices]


@dataclass(frozen=True)
class Part:
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cuts(self, truth: Truth) -> Iterator[Cut]:
        raise NotImplementedError


@dataclass(frozen=True)
class Stacked(Part):
    """The same elements of each source, one source after another."""

    sources: range
    elements: range

    def cuts(self, truth: Truth) -> Iterator[Cut]:
        window = truth.window
        start, stop = max(window.start, self.elements.start), min(window.stop, self.elements.stop)
        for place, source in enumerate(self.sources if start < stop else ()):
            at = place * len(self.elements) + start - self.elements.start
            yield Cut(source, slice(start - window.start, stop - window.start), at)


@dataclass(frozen=True)
class Spread(Part):
    """Full size, and zero outside the rank's share."""

    source: int
    rank: int

    def cuts(self, truth: Truth) -> Iterator[Cut]:
        yield Cut(self.source, slice(None), truth.window.start, truth.owners() == self.rank)


@dataclass(frozen=True)
class Claimed(Part):
    """Full size, and the rank's share is wherever its golden is not zero."""

    source: int
    golden: Path
    judged: Path

    def cuts(self, truth: Truth) -> Iterator[Cut]:
        kept = claims(truth.read(self.golden))
        # An honest golden may be zero where the true value is merely small. Either is right there.
        if self.judged != self.golden:
            kept |= truth.unclaimable(self.source) & claims(truth.read(self.judged))
        yield Cut(self.source, slice(None), truth.window.start, kept)


def claims(golden: Array) -> NDArray[np.bool_]:
    """Which values are not zero. NumPy's own test is slow for narrow floats."""
    if golden.dtype.kind in "iu" or golden.itemsize != 2:
        return np.asarray(golden != 0)
    return np.asarray(golden.view(np.uint16) & 0x7FFF != 0)


@dataclass(frozen=True)
class Packed(Part):
    """The rank's tiles alone, one after another and each row-major. Those at an edge are smaller."""

    source: int
    rank: int

    def cuts(self, truth: Truth) -> Iterator[Cut]:
        collective = truth.collective
        assert collective.tile is not None
        height, width = collective.tile
        chosen = np.flatnonzero(truth.owners() == self.rank)
        if chosen.size:
            rows, columns = np.divmod(chosen + truth.window.start, collective.columns)
            tiles = rows // height * ceil_div(collective.columns, width) + columns // width
            widths = np.minimum(width, collective.columns - columns // width * width)
            starts = _tile_starts(collective, self.rank)[tiles // collective.ranks]
            yield Cut(self.source, chosen, starts + rows % height * widths + columns % width)


@functools.lru_cache(maxsize=64)
def _tile_starts(collective: Collective, rank: int) -> NDArray[np.int64]:
    """Where each of the rank's tiles starts in its shard, and then the shard's size."""
    assert collective.tile is not None
    height, width = collective.tile
    across = ceil_div(collective.columns, width)
    down, along = np.divmod(
        np.arange(rank, ceil_div(collective.rows, height) * across, collective.ranks), across
    )
    sizes = np.minimum(height, collective.rows - down * height) * np.minimum(
        width, collective.columns - along * width
    )
    return np.concatenate([[0], np.cumsum(sizes)])


def receivers(collective: Collective, op: str) -> range:
    root = collective.root
    return range(root, root + 1) if op in ("reduce", "gather") else range(collective.ranks)


def senders(collective: Collective, op: str) -> range:
    root = collective.root
    return range(root, root + 1) if op in ("broadcast", "scatter") else range(collective.ranks)


def forms(collective: Collective, op: str, rank: int) -> list[Part]:
    """The ways in which a file may hold the rank's result of `op`. `golden` writes the first."""
    source = collective.root if op in ("broadcast", "scatter") else REDUCED
    sources = (
        range(collective.ranks) if op in ("all-gather", "gather", "all-to-all") else range(source, source + 1)
    )
    rows = range(collective.rows)
    if op in (*SCATTERING, "all-to-all"):
        rows = _row_shares(collective.rows, collective.ranks)[rank]
    elements = range(rows.start * collective.columns, rows.stop * collective.columns)
    stacked = Stacked((len(sources) * len(rows), *collective.shape[1:]), sources, elements)
    if op not in SCATTERING:
        return [stacked]
    spread = Spread(collective.shape, source, rank)
    if collective.tile is None:
        return [stacked, spread]
    return [spread, Packed((int(_tile_starts(collective, rank)[-1]),), source, rank)]


_row_shares = functools.lru_cache(maxsize=1)(split)
