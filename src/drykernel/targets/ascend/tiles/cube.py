"""The cube unit: `TMATMUL` and `TMATMUL_ACC`.

Products are summed in float64 and rounded once for each instruction, as the device's order is not documented.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from drykernel.core.findings import Kind
from drykernel.targets.ascend.arch import Pipe
from drykernel.targets.ascend.tiles.operands import Tile, tile_from
from drykernel.targets.ascend.tiles.patches import issue, tile_patch, valid_region
from drykernel.targets.ascend.tiles.registry import request
from drykernel.targets.ascend.tiles.values import Values, either

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core

ACCUMULATORS = {"float16": "float32", "bfloat16": "float32", "float32": "float32", "int8": "int32"}
MAX_EXTENT = 4095


@request("pto.TMATMUL")
def multiply(core: Core, *wires: bytes) -> None:
    c, a, b = map(tile_from, wires)
    _multiply(core, "TMATMUL", c, a, b)


@request("pto.TMATMUL_ACC")
def accumulate(core: Core, *wires: bytes) -> None:
    c, earlier, a, b = map(tile_from, wires)
    if c.offset_bytes != earlier.offset_bytes or (c.offset_bytes is None and c.identity != earlier.identity):
        core.fail(Kind.MISUSE, "`TMATMUL_ACC` adds in place, but its two `Acc` tiles are different storage")
    _multiply(core, "TMATMUL_ACC", c, a, b)


def _multiply(core: Core, name: str, c: Tile, a: Tile, b: Tile) -> None:
    _check_operands(core, name, c, a, b)
    (m, k), n = valid_region(core, a), valid_region(core, b)[1]
    if not all(1 <= extent <= MAX_EXTENT for extent in (m, k, n)):
        message = f"`{name}` takes extents from 1 to {MAX_EXTENT}, but m = {m}, k = {k} and n = {n}"
        core.fail(Kind.MISUSE, message)
    target = tile_patch(core, c, (m, n))
    sources = [tile_patch(core, a, (m, k)), tile_patch(core, b, (k, n))]
    issue(core, Pipe.M, target, _product, *sources, *([target] if name == "TMATMUL_ACC" else []))


def _check_operands(core: Core, name: str, c: Tile, a: Tile, b: Tile) -> None:
    if (c.buffer, a.buffer, b.buffer) != ("Acc", "Left", "Right"):
        given = f"`{c.buffer}`, `{a.buffer}` and `{b.buffer}`"
        core.fail(Kind.MISUSE, f"`{name}` takes `Acc`, `Left` and `Right` tiles, not {given}")
    for tile, layout in ((c, "NZ"), (a, "NZ" if core.arch.is_a5 else "ZZ"), (b, "ZN")):
        if tile.layout != layout:
            core.refuse(f"`{name}` on a {tile}, whose layout on {core.arch.name} is {layout},")
    if a.element != b.element or ACCUMULATORS.get(a.element) != c.element:
        core.fail(
            Kind.MISUSE,
            f"`{name}` cannot make {c.element} from {a.element} and {b.element}",
            help="`float` comes from `half`, `bfloat16_t` or `float`, and `int32_t` from `int8_t`",
        )
    if (a.rows, a.cols, b.cols) != (c.rows, b.rows, c.cols):
        core.fail(
            Kind.LAYOUT_MISMATCH,
            f"`{name}` cannot make {c.rows}x{c.cols} from {a.rows}x{a.cols} times {b.rows}x{b.cols}",
        )


def _product(a: Values, b: Values, c: Values | None = None) -> Values:
    result = a.data.astype(np.float64) @ b.data.astype(np.float64)
    if a.data.dtype == np.int8:
        result = result.astype(np.int64)
    undefined = either(a.undefined_along(1), b.undefined_along(0))
    return Values(result, undefined) if c is None else Values(result + c.data, either(undefined, c.undefined))
