"""Calls on the SFPU, which works on Dst in place: its library functions, and the loads and stores of SFPI.

Arithmetic is in 32 bits. The store instruction cuts a result for a 16-bit Dst, and most library
functions round it to nearest first. A cleared register is undefined here.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Kind, Severity
from drykernel.core.session import current_session
from drykernel.oracle.elementwise import REDUCTIONS
from drykernel.targets.tenstorrent.compute import tiles
from drykernel.targets.tenstorrent.compute.dst import check_index, held_section
from drykernel.targets.tenstorrent.compute.engine import Engine, Section
from drykernel.targets.tenstorrent.compute.functions import (
    BITS,
    BY_FORMAT,
    FLOAT,
    FUNCTIONS,
    INT32,
    NEEDS_CONSTANTS,
    UINT16,
    UINT32,
)
from drykernel.targets.tenstorrent.compute.tiles import FACE, SIDE, ZEROS, Floats, Mask, Tile
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Stall

Array = NDArray[Any]

_VECTORS_IN_TILE, _VECTORS_IN_FACE = 32, 8
_LANE_NUMBERS = np.arange(32, dtype=np.uint32)
_FACES = {1: (0, 1), 2: (0, 2), 4: (0, 1, 2, 3)}
"""By `VectorMode`: R, C and RC. Any other mode runs once, from the first face."""
_NOTHING, _EVERYTHING = np.zeros((SIDE, SIDE), np.bool_), np.ones((SIDE, SIDE), np.bool_)
_INTEGER_RANGES = {
    DataFormat.Int32: (-(2**31), 2**31 - 1),
    DataFormat.UInt32: (0, 2**32 - 1),
    DataFormat.UInt16: (0, 2**16 - 1),
}


def _init(thread: Processor, name: str, *parameters: int) -> None:
    engine: Engine = thread.state
    engine.vector_inits[name] = parameters
    if name in NEEDS_CONSTANTS:
        engine.constants = (name, thread.site())


def _seed(thread: Processor, name: str, seed: int, stream: int) -> None:
    _init(thread, name)
    thread.state.random.seed(stream << 32 | seed)
    current_session().note(
        "`rand_tile` and `dropout_tile` draw other numbers than the device's generator does"
    )


def _drawn(engine: Engine) -> Array:
    return np.frombuffer(engine.random.randbytes(SIDE * SIDE * 4), np.uint32).reshape(SIDE, SIDE) / 2.0**32


def _init_parameter(thread: Processor, name: str, default: int) -> int:
    return int((thread.state.vector_inits.get(name) or (default,))[0])


def _check_init(thread: Processor, call: str, init: str) -> None:
    engine: Engine = thread.state
    label, remedy = f"called by {thread.name}", f"call `{init}()` first"
    if init not in engine.vector_inits:
        # Some inits load the same constants, so only their complete absence is sure to do harm.
        harmful = init in NEEDS_CONSTANTS and not engine.constants[0]
        severity = Severity.ERROR if harmful else Severity.WARNING
        thread.report(Kind.MISUSE, severity, f"`{call}` is called with no init for it", label, help=remedy)
    elif init in NEEDS_CONSTANTS and engine.constants[0] != init:
        other, site = engine.constants
        message = f"`{call}` is called after `{other}`, which may have replaced its constants"
        thread.report(
            Kind.MISUSE,
            Severity.WARNING,
            message,
            label,
            also=[thread.at("the last init", site)],
            help=remedy,
        )


def _register(thread: Processor, section: Section, index: int) -> Tile:
    check_index(thread, index)
    return section.tiles[index] or Tile(ZEROS.values, _EVERYTHING, thread.site())


def _type_of(data_format: int) -> str:
    name = DataFormat(data_format).name
    return name if name in (INT32, UINT32, UINT16) else FLOAT if "Int" not in name else INT32


def _numbers(words: Array, kind: str) -> Array:
    if kind == FLOAT:
        return words.view(np.float32).astype(np.float64)
    if kind == INT32:
        return words.view(np.int32).astype(np.int64)
    return words.astype(np.int64) & (0xFFFF if kind == UINT16 else 0xFFFFFFFF)


def _stored(engine: Engine, result: Array, kind: str, *, cuts: bool = False) -> Floats:
    result = np.broadcast_to(result, (SIDE, SIDE))
    if kind == FLOAT or result.dtype.kind == "f":
        narrow = tiles.cut if cuts else tiles.nearest
        return narrow(tiles.flushed(result.astype(np.float32)), engine.dst_mantissa_bits)
    words = result.astype(np.int64) & (0xFFFF if kind == UINT16 else 0xFFFFFFFF)
    return words.astype(np.uint32).view(np.float32)


def _apply(
    thread: Processor, name: str, data_format: int, mode: int, iterations: int, out: int, *arguments: int
) -> Stall | None:
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    function = FUNCTIONS[name]
    _check_init(thread, name, function.init)
    check_index(thread, out)
    kind = _type_of(data_format) if function.type == BY_FORMAT else function.type
    operands = [_register(thread, section, index) for index in arguments[: function.tiles]]
    scalars = np.array([word & 0xFFFFFFFF for word in arguments[function.tiles :]], np.uint32)
    with np.errstate(all="ignore"):
        numbers = [_numbers(tile.words, kind) for tile in operands]
        drawn = [_drawn(thread.state)] if function.draws else []
        result = np.asarray(function.compute(*numbers, *_numbers(scalars, kind), *drawn))
        values = (
            operands[0].values if kind == BITS else _stored(thread.state, result, kind, cuts=function.cuts)
        )
    undefined = functools.reduce(tiles.either, (tile.undefined for tile in operands), None)
    if undefined is not None and function.undefined is not None:
        marks = [_NOTHING if tile.undefined is None else tile.undefined for tile in operands]
        undefined = function.undefined(numbers, marks)
    tile = tiles.marked(values, undefined, _unset_at(operands))
    _store(section, out, tile, _covered(mode, iterations))
    return None


def _unset_at(operands: Iterable[Tile]) -> int:
    return max((tile.unset_at for tile in operands), default=0)


def _store(section: Section, index: int, tile: Tile, covered: Mask | None) -> None:
    if covered is not None:
        old = section.tiles[index] or ZEROS
        marks = [_NOTHING if each.undefined is None else each.undefined for each in (tile, old)]
        values = np.where(covered, tile.values, old.values)
        tile = tiles.marked(values, np.where(covered, marks[0], marks[1]), tile.unset_at)
    section.tiles[index] = tile


@functools.cache
def _lanes(vector: int) -> tuple[slice, slice]:
    """A vector is the even or the odd columns of four rows of a face."""
    face, step = divmod(vector, _VECTORS_IN_FACE)
    row, column = face // 2 * FACE + step // 2 * 4, face % 2 * FACE
    return slice(row, row + 4), slice(column + step % 2, column + FACE, 2)


@functools.cache
def _covered(mode: int, iterations: int) -> Mask | None:
    """The elements that a function reaches, or None for all."""
    covered = np.zeros((SIDE, SIDE), np.bool_)
    for face in _FACES.get(mode, (0,)):
        first = face * _VECTORS_IN_FACE
        for vector in range(first, min(first + iterations, _VECTORS_IN_TILE)):
            covered[_lanes(vector)] = True
    return None if covered.all() else covered


def _typecast(thread: Processor, index: int, source: int, target: int) -> Stall | None:
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    _check_init(thread, "typecast_tile", "typecast_tile_init")
    before, after = DataFormat(source), DataFormat(target)
    if DataFormat.Int8 in (before, after) or after is DataFormat.UInt8:
        thread.refuse(f"`typecast_tile` from {before.name} to {after.name}")
    tile, kind = _register(thread, section, index), _type_of(target)
    with np.errstate(all="ignore"):
        numbers = _numbers(tile.words, _type_of(source))
        if kind == FLOAT:
            values = _stored(thread.state, numbers, kind)
            values = tiles.nearest(values, tiles.BFLOAT16) if after is DataFormat.Float16_b else values
        else:
            if numbers.dtype.kind == "f" or kind == UINT16:
                whole = np.floor(numbers + 0.5) if kind == UINT16 else np.trunc(numbers)
                numbers = np.clip(np.nan_to_num(whole), *_INTEGER_RANGES[after]).astype(np.int64)
            values = _stored(thread.state, numbers, kind)
    section.tiles[index] = tiles.marked(values, tile.undefined, tile.unset_at)
    return None


def _cumulative_sum(thread: Processor, index: int, first: int) -> Stall | None:
    """Down the columns, going on from the last row of the tile before unless this is the `first`."""
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    engine: Engine = thread.state
    _check_init(thread, "cumsum_tile", "cumsum_tile_init")
    tile = _register(thread, section, index)
    carried = ZEROS if first else engine.running_sum or Tile(ZEROS.values, _EVERYTHING)
    with np.errstate(all="ignore"):
        sums = REDUCTIONS["sum"].accumulate(np.vstack([carried.values[-1:], tile.values]))[1:]
    undefined = tiles.either(
        None if tile.undefined is None else np.logical_or.accumulate(tile.undefined),
        None if carried.undefined is None else carried.undefined[-1:].repeat(SIDE, axis=0),
    )
    engine.running_sum = Tile(sums, undefined)
    section.tiles[index] = tiles.marked(_stored(engine, sums, FLOAT), undefined, tile.unset_at)
    return None


def _reduce(
    thread: Processor, pool: str, axis: str, data_format: int, index: int, width: int, height: int
) -> Stall | None:
    """Each of `height` rows of `width` registers folds into the first row or column of its first."""
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    _check_init(thread, "sfpu_reduce", "sfpu_reduce_init")
    kind, along = _type_of(data_format), int(axis == "row")
    covered = _NOTHING.copy()
    covered[(slice(None), 0) if along else 0] = True
    for first in range(index, index + width * height, width):
        row = [_register(thread, section, first + n) for n in range(width)]
        stripe = tiles.side_by_side(row, (SIDE, SIDE))
        with np.errstate(all="ignore"):
            fold = REDUCTIONS["sum" if pool == "average" else pool]
            result = fold.reduce(_numbers(stripe.words, kind), axis=along, keepdims=True)
            if pool == "average":
                result = result / SIDE if kind == FLOAT else np.trunc(result / SIDE).astype(np.int64)
            values = _stored(thread.state, result, kind)
        undefined = None if stripe.undefined is None else covered & stripe.undefined.any(along, keepdims=True)
        _store(section, first, tiles.marked(values, undefined, _unset_at(row)), covered)
    return None


def _transpose(thread: Processor, index: int) -> Stall | None:
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    _check_init(thread, "transpose_dest", "transpose_dest_init")
    check_index(thread, index)
    section.tiles[index] = (section.tiles[index] or ZEROS).moved(lambda values: values.T.copy())
    return None


def _load_vector(thread: Processor, vector: int, address: int) -> int | Stall:
    """Copy 32 lanes to the kernel's variable. The answer has a bit for each undefined lane."""
    section = held_section(thread, "read")
    if isinstance(section, Stall):
        return section
    index, within = divmod(vector, _VECTORS_IN_TILE)
    tile, lanes = _register(thread, section, index), _lanes(within)
    variable = thread.fiber.bytes_at(address, _LANE_NUMBERS.nbytes)
    assert variable is not None
    variable.view(np.float32).reshape(4, 8)[...] = tile.values[lanes]
    if tile.undefined is None:
        return 0
    return int.from_bytes(np.packbits(tile.undefined[lanes], bitorder="little").tobytes(), "little")


def _store_vector(
    thread: Processor, vector: int, data: bytes, is_float: int, enabled: int, undefined: int
) -> Stall | None:
    section = held_section(thread, "written")
    if isinstance(section, Stall):
        return section
    index, within = divmod(vector, _VECTORS_IN_TILE)
    check_index(thread, index)
    old, lanes = section.tiles[index] or ZEROS, _lanes(within)
    new = np.frombuffer(data, np.float32).reshape(4, 8)
    if is_float:
        new = tiles.cut(tiles.flushed(new), thread.state.dst_mantissa_bits)
    values, marks, chosen = old.values.copy(), old.undefined, _lane_mask(enabled)
    np.copyto(values[lanes], new, where=chosen)
    if undefined or marks is not None:
        marks = (_NOTHING if marks is None else marks).copy()
        np.copyto(marks[lanes], _lane_mask(undefined), where=chosen)
    section.tiles[index] = tiles.marked(values, marks)
    return None


@functools.lru_cache(maxsize=64)
def _lane_mask(bits: int) -> Mask:
    return np.asarray((bits >> _LANE_NUMBERS) & 1, np.bool_).reshape(4, 8)


HANDLERS: dict[str, Handler] = {
    "sfpu_init": _init,
    "sfpu_seed": _seed,
    "sfpu_init_parameter": _init_parameter,
    "sfpu_apply": _apply,
    "sfpu_typecast": _typecast,
    "sfpu_cumulative_sum": _cumulative_sum,
    "sfpu_reduce": _reduce,
    "sfpu_transpose": _transpose,
    "sfpi_load": _load_vector,
    "sfpi_store": _store_vector,
}
