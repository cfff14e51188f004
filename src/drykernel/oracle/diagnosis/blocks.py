"""Whole rows, columns, tiles or shards that hold what belongs in another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drykernel.oracle.diagnosis.evidence import Evidence, Reach, spread
from drykernel.oracle.diagnosis.order import divisors
from drykernel.oracle.layouts import Indices
from drykernel.oracle.shapes import span_text

_MAX_BLOCKS = 1 << 16
_MAX_MOVED = 512
_MAX_NAMED = 4
_PROBES = 24
_MIN_COPIED_ELEMENTS = 4


@dataclass(frozen=True)
class _Grid:
    """Equal blocks that fill the matrix, numbered in row-major order."""

    rows: int
    columns: int
    height: int
    width: int

    @property
    def count(self) -> int:
        return self.rows * self.columns // (self.height * self.width)

    def block_of(self, numbers: Indices) -> Indices:
        row, column = np.divmod(numbers, self.columns)
        return np.asarray(row // self.height * (self.columns // self.width) + column // self.width)

    def corner(self, blocks: Indices) -> Indices:
        down, across = np.divmod(blocks, self.columns // self.width)
        return np.asarray(down * self.height * self.columns + across * self.width)

    def probes(self) -> Indices:
        """Some elements of a block, as distances from its corner."""
        size = self.height * self.width
        fractions = np.arange(_PROBES) * 0.6180339887 % 1
        row, column = np.divmod(
            np.arange(size) if size <= _PROBES else (fractions * size).astype(int), self.width
        )
        return np.asarray(row * self.columns + column)

    def name(self, block: int) -> str:
        row, column = divmod(int(self.corner(np.array(block))), self.columns)
        if self.rows == 1:
            return span_text("element", column, column + self.width)
        if self.width == self.columns:
            return span_text("row", row, row + self.height)
        if self.height == self.rows:
            return span_text("column", column, column + self.width)
        return f"tile ({row // self.height}, {column // self.width})"

    def plural(self) -> str:
        if self.rows > 1 and self.width < self.columns and self.height < self.rows:
            return f"{self.height}x{self.width} tiles"
        if self.rows > 1 and (self.height, self.width) in ((1, self.columns), (self.rows, 1)):
            return "rows" if self.width == self.columns else "columns"
        return f"shards (of {self.count})"


def moved_blocks(evidence: Evidence) -> str | None:
    if evidence.failures < 2:
        return None
    for grid in _grids(evidence):
        moves = _moves(evidence, grid)
        if not moves:
            continue
        is_permutation = sorted(moves.values()) == sorted(moves)
        if not is_permutation and evidence.distinct < _MIN_COPIED_ELEMENTS:
            continue
        corners = grid.corner(np.arange(grid.count))
        distances = np.zeros(grid.count, np.int64)
        distances[list(moves)] = corners[list(moves.values())] - corners[list(moves)]
        test = evidence.comes_from(lambda numbers: numbers + distances[grid.block_of(numbers)])  # noqa: B023
        if evidence.reach(test) is Reach.EVERYTHING:
            # Every block moved alike is a shift, and is better told as one.
            alike = len(moves) == grid.count > 2 and np.unique(distances % evidence.count).size == 1
            return None if alike else _wording(grid, moves, is_permutation)
    return None


def _grids(evidence: Evidence) -> Iterator[_Grid]:
    """Largest blocks first: bands of any size, and tiles of the sizes that people use."""
    rows, columns = evidence.rows, evidence.columns

    def usual(extent: int) -> list[int]:
        return [
            n for n in divisors(extent) if n <= 8 or extent // n <= 8 or (n <= 256 and n.bit_count() == 1)
        ]

    sizes = {(height, columns) for height in divisors(rows)} | {(rows, width) for width in divisors(columns)}
    sizes |= {(height, width) for height in usual(rows) for width in usual(columns)}
    for height, width in sorted(sizes, key=lambda size: (-size[0] * size[1], size)):
        grid = _Grid(rows, columns, height, width)
        if (
            height * width > 1
            and 1 < grid.count <= _MAX_BLOCKS
            and evidence.failures <= _MAX_MOVED * height * width
        ):
            yield grid


def _moves(evidence: Evidence, grid: _Grid) -> dict[int, int]:
    """For each block with a failure, the block whose values it seems to hold. Empty if one has none."""
    moves: dict[int, int] = {}

    def trace(failures: Indices) -> bool:
        blocks, firsts = np.unique(grid.block_of(failures), return_index=True)
        for block, failure in zip(blocks.tolist(), failures[firsts].tolist(), strict=True):
            if block not in moves:
                source = _source(evidence, grid, block, failure, moves) if len(moves) < _MAX_MOVED else None
                if source is None:
                    return False
                moves[block] = source
        return True

    traced = trace(spread(evidence.sample, 8)) and all(trace(failed) for _, failed in evidence.pieces())
    return moves if traced else {}


def _source(evidence: Evidence, grid: _Grid, block: int, failure: int, moves: dict[int, int]) -> int | None:
    corners = grid.corner(np.arange(grid.count))
    corner = corners[block]
    for probe in [failure - corner, *grid.probes()]:
        places = corners + probe
        held = evidence.actual.take(np.array([corner + probe]))
        corners = corners[evidence.rule.close(held, evidence.peek(evidence.expected, places), places)]
        if not corners.size:
            return None
    # Of equal blocks, the one that makes it a swap.
    sources: list[int] = grid.block_of(corners).tolist()
    return max(sources, key=lambda source: moves.get(source) == block)


def _wording(grid: _Grid, moves: dict[int, int], is_permutation: bool) -> str:
    if all(moves.get(source) == block for block, source in moves.items()):
        what = "are swapped"
        parts = [f"{grid.name(a)} with {grid.name(b)}" for a, b in sorted(moves.items()) if a < b]
    else:
        what = "are in the wrong places" if is_permutation else "hold another's values"
        parts = [
            f"those of {grid.name(source)} are in {grid.name(block)}"
            for block, source in sorted(moves.items())
        ]
    more = f"; and {len(parts) - _MAX_NAMED:,} more" if len(parts) > _MAX_NAMED else ""
    return f"{grid.plural()} {what}: {'; '.join(parts[:_MAX_NAMED])}{more}"
