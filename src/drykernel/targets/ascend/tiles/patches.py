"""Rectangles of tiles and tensors: captured when an instruction is issued, accessed when its pipe runs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from drykernel.core.findings import Kind
from drykernel.core.memory import Region
from drykernel.targets.ascend.arch import Buffer, Pipe
from drykernel.targets.ascend.machine.operands import Operand
from drykernel.targets.ascend.tiles import geometry
from drykernel.targets.ascend.tiles.operands import BUFFERS, Tensor, Tile
from drykernel.targets.ascend.tiles.values import Values, mask_of, ranges_of

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core, PipeUnit

BUFFER_OF = {name: Buffer(number) for number, name in enumerate(BUFFERS)}
_POISON = 0xFF


class Source(Protocol):
    def read(self, pipe: PipeUnit) -> Values: ...


class Patch(NamedTuple):
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    pieces: tuple[geometry.Piece, ...]
    operands: list[Operand]

    def read(self, pipe: PipeUnit) -> Values:
        data, undefined = np.empty(self.shape, self.dtype), None
        for piece, operand in zip(self.pieces, self.operands, strict=True):
            ranges = pipe.read(operand)
            part = data[piece.rows, piece.cols]
            part[...] = operand.array.reshape(part.shape)
            if ranges is not None:
                undefined = np.zeros(self.shape, bool) if undefined is None else undefined
                mask = mask_of(ranges, part.size, part.itemsize)
                undefined[piece.rows, piece.cols] = mask.reshape(part.shape)
        return Values(data, undefined)

    def write(self, pipe: PipeUnit, values: Values, *, atomic: bool = False) -> None:
        """`values` are rounded to the element type, and broadcast."""
        data = np.broadcast_to(values.data.astype(self.dtype, copy=False), self.shape)
        undefined = None if values.undefined is None else np.broadcast_to(values.undefined, self.shape)
        for piece, operand in zip(self.pieces, self.operands, strict=True):
            part = piece.rows, piece.cols
            ranges = None if undefined is None else ranges_of(undefined[part], data.itemsize)
            (pipe.add if atomic else pipe.write)(operand, data[part].reshape(piece.shape), ranges)


def tile_patch(core: Core, tile: Tile, shape: tuple[int, int], row: int = 0, col: int = 0) -> Patch:
    """The rectangle of this shape whose corner is (`row`, `col`)."""
    rows, cols = shape
    if rows > 0 and cols > 0 and (row + rows > tile.rows or col + cols > tile.cols):
        core.fail(
            Kind.OUT_OF_BOUNDS,
            f"{rows}x{cols} elements from ({row}, {col}) do not lie within a {tile}",
        )
    axes = geometry.tile_axes(tile.layout, tile.rows, tile.cols, tile.c0)
    pieces = geometry.pieces(axes, tile.dtype.itemsize, row, col, rows, cols)
    return Patch(shape, tile.dtype, pieces, [_operand(core, tile, piece) for piece in pieces])


def flat_patch(core: Core, tile: Tile, start: int, count: int) -> Patch:
    """Elements in storage order, as one row."""
    pieces = geometry.pieces((((1, 0),), ((start + count, 1),)), tile.dtype.itemsize, 0, start, 1, count)
    return Patch((1, count), tile.dtype, pieces, [_operand(core, tile, piece) for piece in pieces])


def tensor_patch(core: Core, tensor: Tensor, shape: tuple[int, int]) -> Patch:
    """Its first rows and columns."""
    axes = geometry.tensor_axes(tensor.layout, tensor.shape, tensor.strides)
    pieces = geometry.pieces(axes, tensor.dtype.itemsize, 0, 0, *shape)
    operands = [
        core.gm(tensor.address + piece.offset_bytes, piece.shape, piece.strides_bytes, tensor.dtype)
        for piece in pieces
    ]
    return Patch(shape, tensor.dtype, pieces, operands)


def valid_region(core: Core, tile: Tile) -> tuple[int, int]:
    if tile.valid_rows < 0 or tile.valid_cols < 0:
        core.fail(
            Kind.MISUSE,
            f"a {tile} has the valid region {tile.valid_rows}x{tile.valid_cols}",
            help="give each `DYNAMIC` extent its value, in the constructor or with `SetValidShape`",
        )
    return tile.valid


def storage_of(core: Core, tile: Tile) -> tuple[Region, int]:
    """The memory that holds the tile, and its offset there."""
    if tile.offset_bytes is not None:
        return core.buffer(BUFFER_OF[tile.buffer]), tile.offset_bytes
    if not core.auto:
        core.warn(
            Kind.MISUSE,
            f"a {tile} is used, but was never placed",
            help="call `TASSIGN(tile, offset)` first; this run gave the tile storage of its own",
        )
    key = tile.identity, tile.buffer, tile.size_bytes
    return core.private(key, tile.size_bytes, f"`{tile.buffer}` tile"), 0


def _operand(core: Core, tile: Tile, piece: geometry.Piece) -> Operand:
    if tile.offset_bytes is None:
        region, _ = storage_of(core, tile)
        return Operand(region, piece.offset_bytes, piece.shape, piece.strides_bytes, tile.dtype)
    offset = tile.offset_bytes + piece.offset_bytes
    return core.local(BUFFER_OF[tile.buffer], offset, piece.shape, piece.strides_bytes, tile.dtype)


def issue(
    core: Core,
    pipe: Pipe,
    target: Patch,
    function: Callable[..., Values],
    *sources: Source,
    scratch: Tile | None = None,
) -> None:
    """Queue `target = function(*sources)`, which leaves the valid region of `scratch` unspecified."""
    if not target.pieces:
        return
    spoiled = None
    if scratch is not None and not core.arch.is_a5:
        rows, cols = scratch.valid
        spoiled = tile_patch(
            core, scratch, (scratch.rows if rows < 0 else rows, scratch.cols if cols < 0 else cols)
        )
    core.issue(pipe, _compute, target, function, sources, spoiled)


def _compute(
    pipe: PipeUnit,
    target: Patch,
    function: Callable[..., Values],
    sources: tuple[Source, ...],
    spoiled: Patch | None,
) -> None:
    with np.errstate(all="ignore"):
        result = function(*(source.read(pipe) for source in sources))
        if spoiled is not None:
            garbage = np.full(spoiled.dtype.itemsize, _POISON, np.uint8).view(spoiled.dtype)
            spoiled.write(pipe, Values(garbage, np.ones(1, bool)))
        target.write(pipe, result)


def copy(pipe: PipeUnit, target: Patch, source: Patch, atomic: bool = False) -> None:
    """Work for a pipe. It copies bits between elements of one size, and otherwise rounds."""
    same_size = target.dtype.itemsize == source.dtype.itemsize
    if same_size and len(target.pieces) == len(source.pieces) == 1:
        to, origin = target.operands[0], source.operands[0]
        undefined = pipe.read(origin)
        data = origin.array.view(target.dtype).reshape(to.array.shape)
        (pipe.add if atomic else pipe.write)(to, data, undefined)
        return
    values = source.read(pipe).moved(lambda array: array.reshape(target.shape))
    if same_size:
        values = Values(values.data.view(target.dtype), values.undefined)
    with np.errstate(all="ignore"):
        target.write(pipe, values, atomic=atomic)
