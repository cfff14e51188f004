"""Causes that leave the values right and their order wrong: another layout, a shift, any permutation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.wording import counted
from drykernel.oracle import layouts
from drykernel.oracle.diagnosis.evidence import Evidence, Reach, spread
from drykernel.oracle.layout_names import parse_layout
from drykernel.oracle.layouts import Indices
from drykernel.oracle.shapes import shape_text

_Source = Callable[[Indices], Indices]

_TILED_LAYOUTS = ("faces", "tile:32x32", "tile:16x16", "nz", "zn", "zz", "nz:16")
_MAX_WIDTHS = 256
_MIN_SHIFT_WITNESSES = 3
_MAX_SHIFTS = 4


def other_layout(evidence: Evidence) -> str | None:
    for text, source in _rearrangements(evidence):
        if evidence.reach(evidence.comes_from(source)) is Reach.EVERYTHING:
            return text
    return None


def _rearrangements(evidence: Evidence) -> Iterator[tuple[str, _Source]]:
    """What may have happened, and where each element would then have come from."""
    shape, count, rows, columns = evidence.actual.shape, evidence.count, evidence.rows, evidence.columns
    given = evidence.actual.layout
    if evidence.actual.layout_is_claimed and given.size == count:
        advice = (
            "either they are in fact row-major, or the expected file has that layout too (--expected-layout)"
        )
        yield f"the values match if they are not read as {given.name}: {advice}", given.positions
    if rows > 1 and columns > 1:
        flipped = layouts.column_major(shape)
        yield "the values are transposed: they lie in column-major order", flipped.numbers
        yield "the values are transposed: the expected ones lie in column-major order", flipped.positions
        if len(shape) > 2:
            yield "each matrix is transposed", partial(_transposed_in_tiles, columns, shape[-2], shape[-1])
        for spelling in _TILED_LAYOUTS:
            layout = parse_layout(spelling, shape, evidence.actual.number)
            if layout.size == count:
                yield f"the values are stored {_as(layout)} (--layout {spelling})", layout.numbers
                yield (
                    f"the expected values are stored {_as(layout)} (--expected-layout {spelling}), "
                    "or the actual ones were unpacked from that layout once too often",
                    layout.positions,
                )
        for size in (32, 16, 8, 4, 2):
            if rows % size == columns % size == 0:
                yield (
                    f"each {size}x{size} tile is transposed",
                    partial(_transposed_in_tiles, columns, size, size),
                )
        yield "each row is reversed", lambda numbers: numbers + columns - 1 - 2 * (numbers % columns)
        yield (
            "the rows are in reverse order",
            lambda numbers: numbers + (rows - 1 - numbers // columns * 2) * columns,
        )
    else:
        for height in sorted(divisors(count)[1:-1], key=lambda n: abs(math.log(n * n / count)))[:_MAX_WIDTHS]:
            matrix = height, count // height
            yield (
                f"the values are transposed, if they are {shape_text(matrix)}",
                layouts.column_major(matrix).numbers,
            )
    yield "the values are in reverse order", lambda numbers: count - 1 - numbers


def _as(layout: layouts.Layout) -> str:
    return layout.name if layout.name.startswith("in ") else f"as {layout.name}"


def _transposed_in_tiles(width: int, tile_rows: int, tile_columns: int, numbers: Indices) -> Indices:
    row, column = numbers // width % tile_rows, numbers % width % tile_columns
    source_column, source_row = np.divmod(row * tile_columns + column, tile_rows)
    return np.asarray(numbers + (source_row - row) * width + source_column - column)


def divisors(number: int) -> list[int]:
    small = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def shifted(evidence: Evidence) -> str | None:
    """What comes in from beyond the edge may be anything."""
    if evidence.distinct < _MIN_SHIFT_WITNESSES:
        return None
    for shift in _likely_shifts(evidence):
        periods = [evidence.columns] if 2 * abs(shift) <= evidence.columns < evidence.count else []
        for period in [evidence.count, *periods]:
            if cause := _shift_cause(evidence, shift, period):
                return cause
    return None


def _shift_cause(evidence: Evidence, shift: int, period: int) -> str | None:
    """Of a shift within each run of `period` elements."""

    def inside(numbers: Indices) -> NDArray[np.bool_]:
        return (numbers % period >= shift) & (numbers % period - shift < period)

    rotated = evidence.comes_from(lambda numbers: numbers - numbers % period + (numbers - shift) % period)
    if np.unique(evidence.got[inside(evidence.sample)].astype(np.float64)).size < _MIN_SHIFT_WITNESSES:
        return None
    reach = evidence.reach(lambda numbers: ~inside(numbers) | rotated(numbers))
    if not reach:
        return None
    in_rows = shift % evidence.columns == 0 and evidence.columns > 1
    amount = counted(abs(shift) // evidence.columns, "row") if in_rows else counted(abs(shift), "element")
    scope = " within each row" if period < evidence.count else ""
    wraps = reach is Reach.EVERYTHING and evidence.reach(rotated) is Reach.EVERYTHING
    direction = "end" if shift > 0 else "start"
    return (
        f"{reach.subject} are shifted by {amount} towards the {direction}{scope}" + wraps * ", and wrap round"
    )


def _likely_shifts(evidence: Evidence) -> list[int]:
    """Find where a wrong value is expected, and keep the distances that fit the other wrong values."""
    count, sample = evidence.count, evidence.sample
    anchors = np.unique([sample.size // 2, sample.size // 4, sample.size * 3 // 4])
    found: list[Indices] = []
    for start, stop in evidence.ranges():
        numbers, expected = np.arange(start, stop), evidence.expected.run(start, stop)
        for anchor in anchors:
            shifts = sample[anchor] - numbers[evidence.rule.close(evidence.got[[anchor]], expected, numbers)]
            shifts = shifts[2 * np.abs(shifts) <= count]
            for witness in spread(np.arange(sample.size), 16):
                if not shifts.size:
                    break
                source = sample[witness] - shifts
                place = source % count
                missed = ~evidence.rule.close(evidence.got[[witness]], evidence.expected.take(place), place)
                # Elements at a row's edge may have come from outside it.
                column = sample[witness] % evidence.columns - shifts
                at_edge = (2 * np.abs(shifts) <= evidence.columns) & (
                    (column < 0) | (column >= evidence.columns)
                )
                shifts = shifts[~missed | (source != place) | at_edge]
            found.append(shifts[np.argsort(np.abs(shifts))[:_MAX_SHIFTS]])
    return sorted(set(np.concatenate(found).tolist()) - {0}, key=lambda n: (abs(n), n))[:_MAX_SHIFTS]


def permuted(evidence: Evidence) -> str | None:
    """Two multisets are taken to be equal if their 64-bit digests are."""
    balance = 0
    for _, failed in evidence.pieces():
        actual, expected = evidence.actual.take(failed), evidence.expected.take(failed)
        balance += _digest(actual) - _digest(expected.astype(actual.dtype))
    if balance % 2**64 or evidence.failures < 2:
        return None
    if evidence.failures == 2:
        first, second = (list(map(int, np.unravel_index(n, evidence.actual.shape))) for n in evidence.sample)
        return f"the elements {first} and {second} are swapped"
    return (
        "the right values are in the wrong places: a permutation, which a sum or a histogram would not show"
    )


def _digest(values: NDArray[Any]) -> int:
    bits = values.view(f"u{values.itemsize}").astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xD6E8FEB86659FD93, 0xA0761D6478BD642F):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(multiplier)
    return int((bits ^ (bits >> np.uint64(32))).sum(dtype=np.uint64))
