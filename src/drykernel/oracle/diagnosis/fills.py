"""Causes that show in where the failures lie: a part that was never written, or that is all wrong."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from drykernel.core.wording import counted
from drykernel.oracle.diagnosis.evidence import Evidence, Reach, Test
from drykernel.oracle.judging import same
from drykernel.oracle.layouts import Indices
from drykernel.oracle.mismatches import number_text
from drykernel.oracle.shapes import span_text

_TILES = (32, 16)
_MAX_NAMED_TILES = 6
_MIN_REGION = 4


def unwritten(evidence: Evidence) -> str | None:
    """Fresh memory tends to hold zeros, NaN, or one byte over and over."""
    value = evidence.got[:1]
    pattern = set(value.tobytes())
    blank = float(value[0]) == 0 or math.isnan(value[0]) or (len(pattern) == 1 and value.itemsize > 1)
    found = _filled(evidence) if blank else None
    return found and f"{found}, as if never written"


def constant(evidence: Evidence) -> str | None:
    return _filled(evidence) if evidence.failures > 1 else None


def _filled(evidence: Evidence) -> str | None:
    value = evidence.got[:1]

    def holds(numbers: Indices) -> NDArray[np.bool_]:
        return same(evidence.actual.take(numbers), value)

    reach = evidence.reach(holds, by_chance=False)
    if not reach:
        return None
    text = number_text(int(value[0]) if value.dtype.kind in "iub" else float(value[0]))
    if reach is Reach.EVERYTHING:
        return f"every element holds {text}"
    if evidence.failures == 1:
        return f"the last element holds {text}" if evidence.extent[0] == evidence.count - 1 else None
    where = _region(evidence, holds) or _tiles(evidence, holds)
    return f"all of {where} holds {text}" if where else f"every wrong element holds {text}"


def wrong_region(evidence: Evidence) -> str | None:
    """No cause as such, but it points at a bound or a share."""
    if not _MIN_REGION <= evidence.failures < evidence.count:
        return None
    solid = evidence.failures in (len(evidence.extent), math.prod(map(len, evidence.box)))

    def fails(numbers: Indices) -> NDArray[np.bool_]:
        return ~evidence.equals(evidence.expected.take)(numbers)

    where = _region(evidence, fails) if solid else None
    return where and f"all of {where} is wrong, and nothing else is"


def _region(evidence: Evidence, test: Test) -> str | None:
    """The box or the run that holds the failures, if all of it passes the test."""
    (rows, columns), extent, width = evidence.box, evidence.extent, evidence.columns
    is_table = evidence.rows > 1 and width > 1

    def in_box(numbers: Indices) -> NDArray[np.bool_]:
        return _within(numbers // width, rows) & _within(numbers % width, columns)

    if is_table and _passes(evidence, test, in_box):
        row_text = span_text("row", rows.start, rows.stop)
        column_text = span_text("column", columns.start, columns.stop)
        if len(columns) == width:
            return f"the tail ({row_text})" if rows.stop == evidence.rows and rows.start else row_text
        if len(rows) == evidence.rows:
            return column_text
        if len(rows) > 1 or extent.stop < evidence.count:
            return f"the tile at {row_text}, {column_text}"
    if not _passes(evidence, test, lambda numbers: _within(numbers, extent)):
        return None
    run = span_text("element", extent.start, extent.stop) + (" in row-major order" if is_table else "")
    return f"the tail ({run})" if extent.stop == evidence.count and extent.start else run


def _tiles(evidence: Evidence, test: Test) -> str | None:
    """The tiles that hold failures, if all of each passes the test."""
    for size in _TILES if min(evidence.rows, evidence.columns) > min(_TILES) else ():
        across = -(-evidence.columns // size)

        def tile_of(numbers: Indices, size: int = size, across: int = across) -> Indices:
            return numbers // evidence.columns // size * across + numbers % evidence.columns // size

        struck = np.zeros(-(-evidence.rows // size) * across, bool)
        for _, failed in evidence.pieces():
            struck[tile_of(failed)] = True
        if _passes(evidence, test, lambda numbers: struck[tile_of(numbers)]):  # noqa: B023
            tiles = np.flatnonzero(struck)
            named = ", ".join(f"({tile // across}, {tile % across})" for tile in tiles[:_MAX_NAMED_TILES])
            more = ", ..." if tiles.size > _MAX_NAMED_TILES else ""
            return f"{counted(tiles.size, 'tile')} of {size}x{size} (at {named}{more})"
    return None


def _passes(evidence: Evidence, test: Test, chosen: Callable[[Indices], NDArray[np.bool_]]) -> bool:
    for start, stop in evidence.ranges():
        numbers = np.arange(start, stop)
        if (numbers := numbers[chosen(numbers)]).size and not test(numbers).all():
            return False
    return True


def _within(numbers: Indices, bounds: range) -> NDArray[np.bool_]:
    return (numbers >= bounds.start) & (numbers < bounds.stop)
