"""What the scalar unit does with a tile: `TASSIGN`, `data()`, `GetValue` and `SetValue`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from drykernel.core.findings import Kind
from drykernel.targets.ascend.arch import Pipe
from drykernel.targets.ascend.tiles.operands import BLOCK_BYTES, Tile, tile_from
from drykernel.targets.ascend.tiles.patches import BUFFER_OF, Patch, flat_patch, storage_of
from drykernel.targets.ascend.tiles.registry import request

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core, PipeUnit

_LOWEST_POINTER = 2**32


@request("pto.TASSIGN")
def assign(core: Core, wire: bytes, offset: int) -> int:
    tile = tile_from(wire)
    buffer = BUFFER_OF[tile.buffer]
    size = core.arch.buffer_bytes[buffer]
    # On a device `data()` is the offset itself, so kernels compute offsets from it.
    if offset >= _LOWEST_POINTER and 0 <= offset - core.buffer(buffer).address < _LOWEST_POINTER:
        offset -= core.buffer(buffer).address
    if offset < 0 or offset + tile.size_bytes > size:
        core.fail(
            Kind.CAPACITY,
            f"a {tile} of {tile.size_bytes:,} bytes at offset {offset:,} does not fit in {buffer.name}, "
            f"which has {size:,} bytes on {core.arch.name}",
        )
    if offset % BLOCK_BYTES:
        core.fail(
            Kind.MISALIGNED,
            f"a {tile} is placed at offset {offset:,}, which is no multiple of {BLOCK_BYTES} bytes",
        )
    return offset


@request("pto.data")
def data(core: Core, wire: bytes) -> int:
    region, offset = storage_of(core, tile_from(wire))
    return region.address + offset


@request("pto.get_value")
def get_value(core: Core, wire: bytes, index: int) -> int:
    tile = tile_from(wire)
    patch = _element(core, "GetValue", tile, index)

    def load(pipe: PipeUnit) -> int:
        operand = patch.operands[0]
        if pipe.read(operand) is not None:
            core.warn(
                Kind.UNINITIALIZED_READ, f"`GetValue` reads element {index} of a {tile}, which is undefined"
            )
        return int.from_bytes(operand.array.tobytes(), "little")

    return int(core.issue(Pipe.S, load))


@request("pto.set_value")
def set_value(core: Core, wire: bytes, index: int, value: bytes) -> None:
    patch = _element(core, "SetValue", tile_from(wire), index)
    stored = np.frombuffer(value, patch.dtype).reshape(patch.pieces[0].shape)
    core.issue(Pipe.S, lambda pipe: pipe.write(patch.operands[0], stored))


def _element(core: Core, name: str, tile: Tile, index: int) -> Patch:
    if tile.buffer != "Vec":
        core.refuse(f"`{name}` on a {tile}")
    if not 0 <= index < tile.rows * tile.cols:
        core.fail(Kind.OUT_OF_BOUNDS, f"`{name}` is given element {index} of a {tile}")
    return flat_patch(core, tile, index, 1)
