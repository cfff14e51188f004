"""What instructions demand of their operands.

A documented rule that is broken is an error. A form that the documentation does not cover is refused.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from drykernel.core.findings import Kind
from drykernel.targets.ascend.tiles.operands import Tile, tile_from

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core

FLOATS = ("float16", "bfloat16", "float32")
_ARITHMETIC = ("float16", "float32", "int16", "int32")
_ARITHMETIC_A5 = (*_ARITHMETIC, "bfloat16", "int8", "uint8", "uint16", "uint32")


def vector_tiles(core: Core, name: str, *wires: bytes, layouts: tuple[str, ...] = ("ND",)) -> list[Tile]:
    tiles = [tile_from(wire) for wire in wires]
    for tile in tiles:
        if tile.buffer != "Vec" or tile.layout not in layouts:
            core.refuse(f"`{name}` on a {tile}")
    return tiles


def one_type(core: Core, name: str, *tiles: Tile) -> None:
    for tile in tiles[1:]:
        if tile.element != tiles[0].element:
            core.fail(
                Kind.MISUSE,
                f"`{name}` takes tiles of one element type, not {tiles[0].element} and {tile.element}",
                help="convert with `TCVT` first",
            )


def arithmetic(core: Core, name: str, *tiles: Tile, floats_only: bool = False) -> None:
    """The tiles share a type that the vector unit computes in."""
    one_type(core, name, *tiles)
    types = _ARITHMETIC_A5 if core.arch.is_a5 else _ARITHMETIC
    element = tiles[0].element
    if element not in types or (floats_only and element not in FLOATS):
        taken = ", ".join(each for each in types if each in FLOATS or not floats_only)
        core.fail(
            Kind.MISUSE,
            f"`{name}` does not take {element} on {core.arch.name}, only {taken}",
            help="convert with `TCVT` first",
        )
