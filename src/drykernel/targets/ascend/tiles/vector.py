"""The vector unit's arithmetic: element-wise instructions, their broadcasting forms, reductions and `TCVT`.

Each table row names a row of `oracle.elementwise`. Sources are read over the destination's valid region,
whatever their own, except in reductions.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from drykernel.core.findings import Kind
from drykernel.core.session import current_session
from drykernel.oracle import elementwise
from drykernel.oracle.formats import number_format
from drykernel.targets.ascend.arch import Pipe
from drykernel.targets.ascend.tiles import rules
from drykernel.targets.ascend.tiles.arithmetic import ROUND_MODES, converted, is_float, widened
from drykernel.targets.ascend.tiles.operands import Tile, tile_from
from drykernel.targets.ascend.tiles.patches import issue, tile_patch, valid_region
from drykernel.targets.ascend.tiles.registry import request
from drykernel.targets.ascend.tiles.values import Values, either

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine import Core

UNARY = {"TABS": "abs", "TNEG": "negative", "TRELU": "relu"}
UNARY_ON_FLOATS = {"TEXP": "exp", "TLOG": "log", "TSQRT": "sqrt", "TRSQRT": "rsqrt", "TRECIP": "reciprocal"}
BINARY = {"TADD": "add", "TSUB": "sub", "TMUL": "mul", "TDIV": "div", "TMAX": "max", "TMIN": "min"}
WITH_SCALAR = {f"{name}S": row for name, row in BINARY.items()}
WITH_ROW_VALUE = {f"TROWEXPAND{row.upper()}": row for row in ("add", "sub", "mul", "div")}
WITH_COLUMN_VALUE = {f"TCOLEXPAND{row.upper()}": row for row in ("add", "sub", "mul", "div")}
ROW_REDUCTIONS = {f"TROW{row.upper()}": row for row in ("sum", "max", "min")}
COLUMN_REDUCTIONS = {f"TCOL{row.upper()}": row for row in ("sum", "max", "min")}


def _applied(function: elementwise.Function, *operands: Values) -> Values:
    result = function(*(widened(operand.data) for operand in operands))
    return Values(result, either(*(operand.undefined for operand in operands)))


def _binary_row(row: str, tile: Tile) -> Callable[..., Values]:
    exact = "trunc_div" if row == "div" and not is_float(tile.dtype) else row
    return functools.partial(_applied, elementwise.BINARY[exact])


def _each_element(core: Core, function: Callable[..., Values], dst: Tile, *sources: Tile) -> None:
    shape = valid_region(core, dst)
    issue(
        core, Pipe.V, tile_patch(core, dst, shape), function, *(tile_patch(core, s, shape) for s in sources)
    )


def _unary(name: str, row: str, core: Core, *wires: bytes) -> None:
    dst, src = rules.vector_tiles(core, name, *wires)
    rules.arithmetic(core, name, dst, src, floats_only=name in UNARY_ON_FLOATS)
    _each_element(core, functools.partial(_applied, elementwise.UNARY[row]), dst, src)


def _binary(name: str, row: str, core: Core, *wires: bytes) -> None:
    dst, a, b = rules.vector_tiles(core, name, *wires)
    rules.arithmetic(core, name, dst, a, b)
    _each_element(core, _binary_row(row, dst), dst, a, b)


def _scalar_operands(
    core: Core, name: str, dst: bytes, src: bytes, scalar: bytes
) -> tuple[Tile, Tile, Values]:
    target, source = rules.vector_tiles(core, name, dst, src)
    rules.arithmetic(core, name, target, source)
    return target, source, Values(np.frombuffer(scalar, source.dtype))


def _with_scalar(name: str, row: str, core: Core, *wires: bytes) -> None:
    dst, src, scalar = _scalar_operands(core, name, *wires)
    function = _binary_row(row, dst)
    _each_element(core, lambda a: function(a, scalar), dst, src)


@request("pto.TDIVS.reversed")
def divide_scalar(core: Core, *wires: bytes) -> None:
    dst, src, scalar = _scalar_operands(core, "TDIVS", *wires)
    _each_element(core, functools.partial(_binary_row("div", dst), scalar), dst, src)


@request("pto.TAXPY")
def add_multiple(core: Core, *wires: bytes) -> None:
    dst, src, scalar = _scalar_operands(core, "TAXPY", *wires)
    _each_element(
        core, functools.partial(_applied, elementwise.TERNARY["multiply_add"], scalar), dst, src, dst
    )


def _with_row_value(name: str, row: str, core: Core, *wires: bytes) -> None:
    dst, a = rules.vector_tiles(core, name, *wires[:2])
    (v,) = rules.vector_tiles(core, name, wires[2], layouts=("ND", "DN"))
    rules.arithmetic(core, name, dst, a, v)
    width = 1 if v.layout == "DN" else v.c0
    if width not in (v.cols, v.valid_cols):
        core.refuse(f"`{name}` with a {v}, which is neither one DN column nor 32 bytes wide,")
    rows, cols = shape = valid_region(core, dst)
    function, repeated = _binary_row(row, dst), np.arange(cols) % width
    issue(
        core,
        Pipe.V,
        tile_patch(core, dst, shape),
        lambda left, right: function(left, right.moved(lambda array: array[:, repeated])),
        tile_patch(core, a, shape),
        tile_patch(core, v, (rows, min(width, cols))),
        scratch=_scratch(wires[3:]),
    )


def _with_column_value(name: str, row: str, core: Core, *wires: bytes) -> None:
    dst, a, v = rules.vector_tiles(core, name, *wires)
    rules.arithmetic(core, name, dst, a, v)
    shape = valid_region(core, dst)
    sources = tile_patch(core, a, shape), tile_patch(core, v, (1, shape[1]))
    issue(core, Pipe.V, tile_patch(core, dst, shape), _binary_row(row, dst), *sources)


def _reduction(name: str, row: str, core: Core, *wires: bytes) -> None:
    axis = int(name in ROW_REDUCTIONS)
    (dst,) = rules.vector_tiles(core, name, wires[0], layouts=("ND", "DN") if axis else ("ND",))
    (src,) = rules.vector_tiles(core, name, wires[1])
    rules.arithmetic(core, name, dst, src)
    rows, cols = shape = valid_region(core, src)
    if valid_region(core, dst)[1 - axis] != shape[1 - axis]:
        core.warn(
            Kind.LAYOUT_MISMATCH,
            f"`{name}` reduces {shape[1 - axis]} {'rows' if axis else 'columns'}, "
            f"but the destination's valid region is {dst.valid_rows}x{dst.valid_cols}",
        )

    def reduce(values: Values) -> Values:
        wide = values.data.astype(np.float64 if is_float(src.dtype) else np.int64)
        result = elementwise.REDUCTIONS[row].reduce(wide, axis, keepdims=True)
        return Values(number_format(dst.element).round(result), values.undefined_along(axis))

    if rows and cols:
        target = tile_patch(core, dst, (rows, 1) if axis else (1, cols))
        issue(core, Pipe.V, target, reduce, tile_patch(core, src, shape), scratch=_scratch(wires[2:]))


@request("pto.TCVT")
def convert(core: Core, dst_wire: bytes, src_wire: bytes, mode: int, saturation: int, *tmp: bytes) -> None:
    dst, src = rules.vector_tiles(core, "TCVT", dst_wire, src_wire)
    if not 0 <= mode < len(ROUND_MODES):
        core.fail(Kind.MISUSE, f"`TCVT` is given {mode}, which is no `RoundMode`")
    if dst.element == src.element and is_float(dst.dtype) and ROUND_MODES[mode] != "CAST_NONE":
        core.refuse(f"`TCVT` from {src.element} to itself with `{ROUND_MODES[mode]}`")
    saturate = None if saturation < 0 else saturation == 0

    def function(values: Values) -> Values:
        result, outside = converted(values.data, dst.element, ROUND_MODES[mode], saturate)
        if saturate is None and outside is not None and (outside & ~values.mask).any():
            current_session().note(
                f"`TCVT` met values outside {dst.element} with no `SaturationMode`; this run saturated them"
            )
        return Values(result, values.undefined)

    shape = valid_region(core, dst)
    target, source = tile_patch(core, dst, shape), tile_patch(core, src, shape)
    issue(core, Pipe.V, target, function, source, scratch=_scratch(tmp))


def _scratch(wires: tuple[bytes, ...]) -> Tile | None:
    return tile_from(wires[0]) if wires else None


_FAMILIES: tuple[tuple[Mapping[str, str], Callable[..., Any]], ...] = (
    (UNARY | UNARY_ON_FLOATS, _unary),
    (BINARY, _binary),
    (WITH_SCALAR, _with_scalar),
    (WITH_ROW_VALUE, _with_row_value),
    (WITH_COLUMN_VALUE, _with_column_value),
    (ROW_REDUCTIONS | COLUMN_REDUCTIONS, _reduction),
)
for _table, _handler in _FAMILIES:
    for _name, _row in _table.items():
        request(f"pto.{_name}")(functools.partial(_handler, _name, _row))
