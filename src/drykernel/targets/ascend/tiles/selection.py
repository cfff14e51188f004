"""Vector instructions that spread, pick and rearrange elements, and the masks that choose among them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drykernel.core.findings import Kind
from drykernel.oracle import elementwise
from drykernel.targets.ascend.arch import Pipe
from drykernel.targets.ascend.machine.operands import Operand
from drykernel.targets.ascend.tiles import rules
from drykernel.targets.ascend.tiles.arithmetic import is_float, widened
from drykernel.targets.ascend.tiles.operands import Tile, tile_from
from drykernel.targets.ascend.tiles.patches import Patch, flat_patch, issue, tile_patch, valid_region
from drykernel.targets.ascend.tiles.registry import request
from drykernel.targets.ascend.tiles.values import Values, either, mask_of

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core, PipeUnit

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
"""The rows for the members of `CmpMode`, in order."""


def _whole(core: Core, tile: Tile) -> Patch:
    return tile_patch(core, tile, valid_region(core, tile))


@request("pto.TEXPANDS")
def fill(core: Core, wire: bytes, scalar: bytes) -> None:
    (dst,) = rules.vector_tiles(core, "TEXPANDS", wire, layouts=("ND", "DN"))
    issue(core, Pipe.V, _whole(core, dst), lambda: Values(np.frombuffer(scalar, dst.dtype)))


@request("pto.TROWEXPAND")
def spread_first_column(core: Core, dst_wire: bytes, src_wire: bytes) -> None:
    (dst,) = rules.vector_tiles(core, "TROWEXPAND", dst_wire)
    (src,) = rules.vector_tiles(core, "TROWEXPAND", src_wire, layouts=("ND", "DN"))
    rules.one_type(core, "TROWEXPAND", dst, src)
    issue(core, Pipe.V, _whole(core, dst), lambda column: column, tile_patch(core, src, (dst.valid_rows, 1)))


@request("pto.TCOLEXPAND")
def spread_first_row(core: Core, *wires: bytes) -> None:
    dst, src = rules.vector_tiles(core, "TCOLEXPAND", *wires)
    rules.one_type(core, "TCOLEXPAND", dst, src)
    issue(core, Pipe.V, _whole(core, dst), lambda row: row, tile_patch(core, src, (1, dst.valid_cols)))


@request("pto.TTRANS")
def transpose(core: Core, dst_wire: bytes, src_wire: bytes, tmp: bytes) -> None:
    dst, src = rules.vector_tiles(core, "TTRANS", dst_wire, src_wire)
    rules.one_type(core, "TTRANS", dst, src)
    source, target = _whole(core, src), tile_patch(core, dst, (src.valid_cols, src.valid_rows))
    issue(core, Pipe.V, target, lambda values: values.moved(np.transpose), source, scratch=tile_from(tmp))


@request("pto.TCI")
def count(core: Core, wire: bytes, start: int, descending: int, tmp: bytes | None = None) -> None:
    (dst,) = rules.vector_tiles(core, "TCI", wire)
    if is_float(dst.dtype):
        core.fail(Kind.MISUSE, f"`TCI` counts in integers, not in {dst.element}")
    cols = valid_region(core, dst)[1]
    numbers = Values(start + np.arange(cols) * (-1 if descending else 1))
    pipe, scratch = (Pipe.S, None) if tmp is None else (Pipe.V, tile_from(tmp))
    issue(core, pipe, tile_patch(core, dst, (1, cols)), lambda: numbers, scratch=scratch)


@request("pto.TGATHER.pattern")
def gather_columns(core: Core, dst_wire: bytes, src_wire: bytes, odd: int) -> None:
    dst, src = rules.vector_tiles(core, "TGATHER", dst_wire, src_wire)
    if dst.dtype.itemsize != src.dtype.itemsize:
        core.refuse(f"`TGATHER` from {src.element} to {dst.element}")
    rows, cols = valid_region(core, src)
    shape = rows, (cols + 1 - odd) // 2
    # The picked elements lie end to end. Rows that are half as wide are the one case with a single reading.
    if rows > 1 and dst.cols != shape[1] and dst.rows > 1:
        core.refuse(f"`TGATHER` with a `MaskPattern` from rows of {cols} into rows of {dst.cols}")
    target = tile_patch(core, dst, shape if dst.rows > 1 else (1, rows * shape[1]))

    def pick(values: Values) -> Values:
        picked = values.moved(lambda array: array[:, odd::2].reshape(target.shape))
        return Values(picked.data.view(dst.dtype), picked.undefined)

    issue(core, Pipe.V, target, pick, tile_patch(core, src, (rows, cols)))


@request("pto.TGATHER")
def gather(core: Core, dst_wire: bytes, src_wire: bytes, index_wire: bytes, tmp: bytes) -> None:
    dst, src, indices = rules.vector_tiles(core, "TGATHER", dst_wire, src_wire, index_wire)
    rules.one_type(core, "TGATHER", dst, src)
    if is_float(indices.dtype):
        core.fail(Kind.MISUSE, f"`TGATHER` takes integer indices, not {indices.element}")
    chosen = tile_patch(core, indices, valid_region(core, dst))
    gathered = _Gathered(src, flat_patch(core, src, 0, src.rows * src.cols).operands[0], chosen)
    issue(core, Pipe.V, _whole(core, dst), lambda values: values, gathered, scratch=tile_from(tmp))


class _Gathered(NamedTuple):
    """Only the stretch between the lowest index and the highest counts as read."""

    tile: Tile
    storage: Operand
    indices: Patch

    def read(self, pipe: PipeUnit) -> Values:
        where, dtype = self.indices.read(pipe), self.tile.dtype
        positions = where.data.astype(np.int64)
        stray = ~where.mask & ((positions < 0) | (positions >= self.storage.array.size))
        if stray.any():
            message = f"`TGATHER` is given the index {positions[stray][0]} into a {self.tile}"
            pipe.core.error(Kind.OUT_OF_BOUNDS, message, site=pipe.site)
        wanted = ~(where.mask | stray)
        if not wanted.any():
            return Values(np.zeros(1, dtype), where.undefined)
        low = int(positions[wanted].min())
        size, start = int(positions[wanted].max()) + 1 - low, self.storage.offset_bytes + low * dtype.itemsize
        stretch = Operand(self.storage.region, start, (size,), (dtype.itemsize,), dtype)
        ranges = pipe.read(stretch)
        values = Values(stretch.array, None if ranges is None else mask_of(ranges, size, dtype.itemsize))
        picked = values.moved(lambda array: array[np.where(wanted, positions - low, 0)])
        return Values(picked.data, either(picked.undefined, where.undefined))


def _mask_patch(core: Core, name: str, mask: Tile, shape: tuple[int, int]) -> Patch:
    if mask.element != "uint8":
        core.refuse(f"`{name}` with a mask of {mask.element}")
    return tile_patch(core, mask, (shape[0], -(-shape[1] // 8)))


@request("pto.TCMPS")
def compare(core: Core, mask_wire: bytes, src_wire: bytes, scalar: bytes, mode: int) -> None:
    mask, src = rules.vector_tiles(core, "TCMPS", mask_wire, src_wire)
    rules.arithmetic(core, "TCMPS", src)
    if not 0 <= mode < len(COMPARISONS):
        core.fail(Kind.MISUSE, f"`TCMPS` is given {mode}, which is no `CmpMode`")
    source = _whole(core, src)

    def packed(values: Values) -> Values:
        bits = elementwise.BINARY[COMPARISONS[mode]](
            widened(values.data), widened(np.frombuffer(scalar, src.dtype))
        )
        # Definedness is kept for whole bytes. One that mixes data and padding must raise no alarm.
        undefined = None if values.undefined is None else np.packbits(~values.mask, axis=1) == 0
        return Values(np.packbits(bits, axis=1, bitorder="little"), undefined)

    issue(core, Pipe.V, _mask_patch(core, "TCMPS", mask, source.shape), packed, source)


@request("pto.TSEL")
def select(core: Core, *wires: bytes) -> None:
    dst, mask, a, b = rules.vector_tiles(core, "TSEL", *wires[:4])
    rules.one_type(core, "TSEL", dst, a, b)
    shape = valid_region(core, dst)

    def chosen(flags: Values, first: Values, second: Values) -> Values:
        bits = np.unpackbits(flags.data, axis=1, count=shape[1], bitorder="little")
        undefined = np.where(bits, first.mask, second.mask) | flags.mask.repeat(8, axis=1)[:, : shape[1]]
        return Values(elementwise.TERNARY["where"](bits, first.data, second.data), undefined)

    sources = _mask_patch(core, "TSEL", mask, shape), tile_patch(core, a, shape), tile_patch(core, b, shape)
    issue(core, Pipe.V, tile_patch(core, dst, shape), chosen, *sources, scratch=tile_from(wires[4]))
