"""Where a rectangle of a tile or a tensor lies, as a few strided pieces.

Each of the two logical axes is a list of digits, so one rule cuts rows that run over four dimensions and
columns that run over boxes. A rectangle of whole boxes, or of an unboxed layout, is one piece.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from drykernel.oracle import layouts
from drykernel.targets.ascend.tiles.operands import BOX_ROWS

Digits = tuple[tuple[int, int], ...]
"""(extent, stride in elements) of each digit of an index, slowest first."""
Axes = tuple[Digits, Digits]


class Piece(NamedTuple):
    """A strided array which, in C order, holds the rectangle's part `[rows, cols]`."""

    rows: slice
    cols: slice
    offset_bytes: int
    shape: tuple[int, ...]
    strides_bytes: tuple[int, ...]


@functools.lru_cache(maxsize=1024)
def tile_axes(layout: str, rows: int, cols: int, c0: int) -> Axes:
    shape = rows, cols
    if layout == "ND":
        storage, box = layouts.row_major(shape), shape
    elif layout == "DN":
        storage, box = layouts.column_major(shape), shape
    elif layout == "NZ":
        # Strips of C0 columns. Unlike `fractal`, this pads no rows, which a `Vec` tile does not.
        storage, box = layouts.tiled(shape, (rows, c0)), (rows, c0)
    else:
        storage, box = layouts.fractal(shape, layout.lower(), c0), (BOX_ROWS, c0)
        box = (c0, cols) if layout == "ZN" else box

    def digits(axis: int) -> Digits:
        def stride(step: int) -> int:
            return storage.position(*((0, step) if axis else (step, 0))) if step < shape[axis] else 0

        return _moving((shape[axis] // box[axis], stride(box[axis])), (box[axis], stride(1)))

    return digits(0), digits(1)


@functools.lru_cache(maxsize=1024)
def tensor_axes(layout: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Axes:
    d = tuple(zip(shape, strides, strict=True))
    if layout == "NZ":
        return _moving(d[2], d[3]), _moving(d[0], d[1], d[4])
    return _moving(*d[:4]), _moving(d[4])


def extent(digits: Digits) -> int:
    return math.prod(size for size, _ in digits)


@functools.lru_cache(maxsize=4096)
def pieces(axes: Axes, item_bytes: int, row: int, col: int, rows: int, cols: int) -> tuple[Piece, ...]:
    """Of the rectangle of `rows` by `cols` whose corner is (`row`, `col`)."""
    if rows <= 0 or cols <= 0:
        return ()
    return tuple(
        Piece(
            slice(down.start - row, down.start - row + extent(down.digits)),
            slice(across.start - col, across.start - col + extent(across.digits)),
            (down.offset + across.offset) * item_bytes,
            tuple(size for size, _ in down.digits + across.digits),
            tuple(stride * item_bytes for _, stride in down.digits + across.digits),
        )
        for down in _runs(axes[0], row, row + rows)
        for across in _runs(axes[1], col, col + cols)
    )


class _Run(NamedTuple):
    start: int
    offset: int
    digits: Digits


def _moving(*digits: tuple[int, int]) -> Digits:
    return tuple(digit for digit in digits if digit[0] > 1) or ((1, 0),)


def _runs(digits: Digits, start: int, stop: int) -> list[_Run]:
    """The indices from `start` to `stop`: part of a box, whole boxes, and part of a box."""
    stride, inner = digits[0][1], digits[1:]
    unit = extent(inner)
    first, last = -(-start // unit), stop // unit

    def within(box: int, low: int, high: int) -> list[_Run]:
        runs = _runs(inner, low - box * unit, high - box * unit) if low < high else []
        return [_Run(run.start + box * unit, run.offset + box * stride, run.digits) for run in runs]

    if first > last:
        return within(last, start, stop)
    whole = [_Run(first * unit, first * stride, ((last - first, stride), *inner))] if last > first else []
    return within(first - 1, start, first * unit) + whole + within(last, last * unit, stop)
