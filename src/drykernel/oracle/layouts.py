"""Layouts: invertible maps from an element's logical index to its position in storage.

Positions count elements, not bytes. Storage that no valid element maps to is padding. The last two
axes are rows and columns; tiled layouts repeat their matrix for each index of the axes before those.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.oracle.partitions import ceil_div, round_up, split
from drykernel.oracle.shapes import Shape, ShapeLike, parse_shape, shape_text

Indices = NDArray[np.int64]
PADDING = -1


@dataclass(frozen=True)
class Layout(ABC):
    name: str
    shape: Shape
    """Of the valid elements."""
    size: int
    """The elements of storage, with the padding."""

    @abstractmethod
    def _locate(self, index: Sequence[Indices]) -> Indices: ...

    @abstractmethod
    def _identify(self, positions: Indices) -> list[Indices]:
        """The index at each position. For padding, one of its coordinates is outside the shape."""

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def whole_size(self) -> int:
        """`size` with the padding after the last row, which a strided file may or may not include."""
        return self.size

    @property
    def is_plain(self) -> bool:
        """Whether each element's position is its row-major number."""
        return False

    def positions(self, numbers: Indices) -> Indices:
        """Where the elements with these row-major numbers are stored."""
        return numbers if self.is_plain else self._locate(np.unravel_index(numbers, self.shape))

    def numbers(self, positions: Indices) -> Indices:
        """The row-major numbers of the elements at these positions, or `PADDING`."""
        index = self._identify(positions)
        inside = np.all([(at >= 0) & (at < size) for at, size in zip(index, self.shape, strict=True)], axis=0)
        return np.where(inside, np.ravel_multi_index(index, self.shape, mode="clip"), PADDING)

    def position(self, *index: int) -> int:
        if len(index) != len(self.shape) or not all(
            0 <= i < n for i, n in zip(index, self.shape, strict=True)
        ):
            raise IndexError(f"{list(index)} is outside {shape_text(self.shape)}")
        return int(self._locate([np.array([at]) for at in index])[0])

    def index(self, position: int) -> tuple[int, ...] | None:
        """None for padding."""
        if not 0 <= position < self.size:
            raise IndexError(f"position {position} is outside the {self.size:,} of storage")
        number = int(self.numbers(np.array([position]))[0])
        return None if number == PADDING else tuple(map(int, np.unravel_index(number, self.shape)))

    def pack(self, values: ArrayLike, fill: Any = 0) -> NDArray[Any]:
        array = np.asarray(values)
        if array.shape != self.shape:
            raise InvalidInputError(f"the values are {shape_text(array.shape)}, and the layout is {self}")
        storage = np.full(self.size, fill, array.dtype)
        storage[self.positions(np.arange(self.count))] = array.ravel()
        return storage

    def unpack(self, storage: ArrayLike) -> NDArray[Any]:
        array = np.ravel(storage)
        if array.size != self.size:
            raise InvalidInputError(f"{self} takes {self.size:,} elements of storage, not {array.size:,}")
        return array[self.positions(np.arange(self.count))].reshape(self.shape)

    def valid(self, shape: ShapeLike) -> Self:
        """The same storage, of which only the top-left `shape` is valid."""
        corner = parse_shape(shape, "valid region")
        if len(corner) != len(self.shape) or any(a > b for a, b in zip(corner, self.shape, strict=True)):
            raise InvalidInputError(
                f"the valid region {shape_text(corner)} does not lie within {shape_text(self.shape)}"
            )
        return replace(self, shape=corner)

    def __str__(self) -> str:
        return f"{shape_text(self.shape)} {self.name}"


class _Digit(NamedTuple):
    """`index[axis] // unit % radix` moves the position by `stride`."""

    axis: int
    unit: int
    radix: int
    stride: int


@dataclass(frozen=True)
class _Digits(Layout):
    """The position is a weighted sum of digits of the index, which describes all regular layouts."""

    digits: tuple[_Digit, ...]
    offset: int = 0

    @property
    def whole_size(self) -> int:
        return max(self.size, self.offset + max(digit.radix * digit.stride for digit in self.digits))

    @property
    def is_plain(self) -> bool:
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        moving = [digit for digit in self.digits if digit.radix > 1 and digit.unit < self.shape[digit.axis]]
        return not self.offset and all(digit.stride == digit.unit * strides[digit.axis] for digit in moving)

    def _locate(self, index: Sequence[Indices]) -> Indices:
        positions = np.full(np.shape(index[0]), self.offset)
        for axis, unit, radix, stride in self.digits:
            digit = index[axis] // unit if unit > 1 else index[axis]
            positions += (digit % radix if unit * radix < self.shape[axis] else digit) * stride
        return positions

    def _identify(self, positions: Indices) -> list[Indices]:
        index = [np.zeros_like(positions) for _ in self.shape]
        rest = positions - self.offset
        stray = rest < 0
        for axis, unit, radix, stride in sorted(self.digits, key=lambda digit: -digit.stride):
            if radix > 1:
                digit, rest = np.divmod(rest, stride)
                stray |= digit >= radix
                index[axis] += digit * unit
        index[0][stray | (rest != 0)] = PADDING
        return index


def _nested(name: str, shape: Shape, order: Sequence[tuple[int, int, int]]) -> Layout:
    """Dense storage, from (axis, unit, radix) of each digit, slowest first."""
    digits, stride = [], 1
    for axis, unit, radix in reversed(order):
        digits.append(_Digit(axis, unit, radix, stride))
        stride *= radix
    return _Digits(name, shape, stride, tuple(digits))


def row_major(shape: ShapeLike) -> Layout:
    extents = parse_shape(shape)
    return _nested("row-major", extents, [(axis, 1, size) for axis, size in enumerate(extents)])


def column_major(shape: ShapeLike) -> Layout:
    extents = parse_shape(shape)
    return _nested("column-major", extents, [(axis, 1, size) for axis, size in enumerate(extents)][::-1])


def strided(shape: ShapeLike, strides: ShapeLike, offset: int = 0) -> Layout:
    """Strides count elements. Each must step over all that the smaller ones reach."""
    extents, steps = parse_shape(shape), parse_shape(strides, "strides")
    if len(steps) != len(extents) or offset < 0:
        raise InvalidInputError(
            f"{shape_text(extents)} needs {len(extents)} strides and an offset of 0 or more"
        )
    digits = [
        _Digit(axis, 1, size, step) for axis, (size, step) in enumerate(zip(extents, steps, strict=True))
    ]
    name, reach = f"with strides {','.join(map(str, steps))}", 1
    for digit in sorted(digits, key=lambda digit: digit.stride):
        if digit.radix > 1 and digit.stride < reach:
            raise InvalidInputError(f"in {shape_text(extents)} {name}, axis {digit.axis} overlaps another")
        reach += (digit.radix - 1) * digit.stride
    return _Digits(name, extents, offset + reach, tuple(digits), offset)


def padded(shape: ShapeLike, to: ShapeLike) -> Layout:
    """The top-left corner of a larger row-major array."""
    return replace(row_major(to).valid(shape), name=f"padded to {shape_text(parse_shape(to))}")


def _matrix(shape: ShapeLike, what: str) -> tuple[Shape, list[tuple[int, int, int]], int, int]:
    """The shape, the digits of its leading axes, and the numbers of its row and column axes."""
    extents = parse_shape(shape)
    if len(extents) < 2:
        raise InvalidInputError(f"{what} need a shape with rows and columns, not {shape_text(extents)}")
    return (
        extents,
        [(axis, 1, size) for axis, size in enumerate(extents[:-2])],
        len(extents) - 2,
        len(extents) - 1,
    )


def _pair(shape: ShapeLike, what: str) -> tuple[int, int]:
    extents = parse_shape(shape, what)
    if len(extents) != 2:
        raise InvalidInputError(f"the {what} {shape_text(extents)} needs two extents, such as 32x32")
    return extents[0], extents[1]


def tiled(shape: ShapeLike, tile: ShapeLike = (32, 32), face: ShapeLike | None = None) -> Layout:
    """Row-major tiles, each of row-major faces, each row-major. Edge tiles are padded."""
    extents, order, row, column = _matrix(shape, "tiles")
    height, width = _pair(tile, "tile")
    face_height, face_width = (height, width) if face is None else _pair(face, "face")
    if height % face_height or width % face_width:
        raise InvalidInputError(f"faces of {face_height}x{face_width} do not fill a {height}x{width} tile")
    order += [
        (row, height, ceil_div(extents[row], height)),
        (column, width, ceil_div(extents[column], width)),
    ]
    order += [(row, face_height, height // face_height), (column, face_width, width // face_width)]
    order += [(row, 1, face_height), (column, 1, face_width)]
    faces = "" if face is None else f" with {face_height}x{face_width} faces"
    return _nested(f"in {height}x{width} tiles{faces}", extents, order)


def fractal(shape: ShapeLike, order: str = "nz", c0: int = 16) -> Layout:
    """Ascend's boxes of 16 x `c0`: "nz" runs down them first, "zz" across; "zn" is nz transposed."""
    extents, digits, row, column = _matrix(shape, "fractals")
    if order == "zz":
        return replace(tiled(extents, (16, c0)), name=f"fractal ZZ (C0 = {c0})")
    if order not in ("nz", "zn"):
        raise InvalidInputError(f"unknown fractal order {order!r}; the orders are nz, zn and zz")
    long, short = (row, column) if order == "nz" else (column, row)
    digits += [
        (short, c0, ceil_div(extents[short], c0)),
        (long, 1, round_up(extents[long], 16)),
        (short, 1, c0),
    ]
    return _nested(f"fractal {order.upper()} (C0 = {c0})", extents, digits)


@dataclass(frozen=True)
class Sharded(Layout):
    """Each core's shard in a layout of its own, laid end to end in row-major order of the cores."""

    cuts: tuple[tuple[int, ...], ...]
    """For each axis, where its shares begin, and where the last ends."""
    shards: tuple[Layout | None, ...]
    """None for a core whose share is empty."""
    starts: tuple[int, ...]

    def home(self, *index: int) -> tuple[int, int]:
        """The core that holds an element, and its position in that core's storage."""
        position = self.position(*index)
        core = int(np.searchsorted(self.starts, position, "right")) - 1
        return core, position - self.starts[core]

    @property
    def _grid(self) -> Shape:
        return tuple(len(cuts) - 1 for cuts in self.cuts)

    def _by_layout(self, cores: Indices) -> Iterator[tuple[Layout, NDArray[np.bool_]]]:
        for layout in set(self.shards):
            if layout is not None:
                yield layout, np.array([shard == layout for shard in self.shards])[cores]

    def _locate(self, index: Sequence[Indices]) -> Indices:
        shares = [np.searchsorted(cuts, at, "right") - 1 for cuts, at in zip(self.cuts, index, strict=True)]
        local = [at - np.take(cuts, share) for cuts, at, share in zip(self.cuts, index, shares, strict=True)]
        cores = np.asarray(np.ravel_multi_index(shares, self._grid))
        positions = np.array(self.starts, np.int64)[cores]
        for layout, chosen in self._by_layout(cores):
            positions[chosen] += layout._locate([at[chosen] for at in local])
        return positions

    def _identify(self, positions: Indices) -> list[Indices]:
        cores = np.searchsorted(self.starts, positions, "right") - 1
        local = positions - np.take(self.starts, cores)
        shares = np.unravel_index(cores, self._grid)
        index = [np.array(cuts, np.int64)[share] for cuts, share in zip(self.cuts, shares, strict=True)]
        for layout, chosen in self._by_layout(cores):
            numbers = layout.numbers(local[chosen])
            for at, inner in zip(index, np.unravel_index(np.maximum(numbers, 0), layout.shape), strict=True):
                at[chosen] = np.where(numbers == PADDING, PADDING, at[chosen] + inner)
        return index


def sharded(
    shape: ShapeLike,
    cores: ShapeLike,
    inner: Callable[[Shape], Layout] = row_major,
    splitter: Callable[[int, int], list[range]] = split,
) -> Sharded:
    """`cores` says into how many shares each axis is split: 4x1 by height, 1x4 by width, 2x2 in blocks."""
    extents, grid = parse_shape(shape), parse_shape(cores, "grid of cores")
    if len(grid) > len(extents):
        raise InvalidInputError(f"cannot shard {shape_text(extents)} over {shape_text(grid)} cores")
    grid += (1,) * (len(extents) - len(grid))
    cuts = tuple(
        (*(share.start for share in splitter(n, parts)), n) for n, parts in zip(extents, grid, strict=True)
    )
    shapes = product(*([stop - start for start, stop in pairwise(axis)] for axis in cuts))
    shards = tuple(inner(each) if all(each) else None for each in shapes)
    starts = np.cumsum([0, *(0 if shard is None else shard.size for shard in shards)]).tolist()
    return Sharded(
        f"sharded over {shape_text(grid)} cores", extents, starts[-1], cuts, shards, tuple(starts[:-1])
    )


@dataclass(frozen=True)
class _Interleaved(Layout):
    inner: Layout
    banking: Layout

    def _locate(self, index: Sequence[Indices]) -> Indices:
        return self.banking.positions(self.inner._locate(index))

    def _identify(self, positions: Indices) -> list[Indices]:
        unbanked = self.banking.numbers(positions)
        index = self.inner._identify(np.maximum(unbanked, 0))
        index[0][unbanked == PADDING] = PADDING
        return index


def interleaved(inner: Layout, banks: int, page: int) -> Layout:
    """`inner`'s storage in pages of `page` elements, dealt round-robin to equal banks laid end to end."""
    depth = ceil_div(ceil_div(inner.size, page), banks)
    banking = _nested("", (inner.size,), [(0, page, banks), (0, page * banks, depth), (0, 1, page)])
    name = f"{inner.name}, interleaved over {banks} banks in pages of {page}"
    return _Interleaved(name, inner.shape, banking.size, inner, banking)
