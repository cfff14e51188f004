"""The unpack thread: it reads operands from L1 into the Src registers.

A wrong format or init is reported, and the operand is then read as the call meant it, so that one
fault gives one finding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from drykernel.core.findings import Kind, Severity
from drykernel.targets.tenstorrent.compute import tiles
from drykernel.targets.tenstorrent.compute.engine import (
    SRC_DEPTH,
    Engine,
    Operands,
    Programmed,
    report_missing_init,
)
from drykernel.targets.tenstorrent.compute.fpu import BROADCASTS, Precision
from drykernel.targets.tenstorrent.compute.operations import OPERATIONS, SOURCE_NAMES, Operation
from drykernel.targets.tenstorrent.compute.tiles import FACE, SIDE, Format, Tile
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Stall

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.circular import CircularBuffer

_SWAPS_FACES, _TRANSPOSES_WITHIN_FACES = 1, 2


def format_of(thread: Processor, cb: CircularBuffer) -> Format:
    form = tiles.FORMATS.get(cb.data_format._name_)
    if form is None:
        thread.refuse(f"computing on the data format {cb.data_format.name}")
    return form


def _start(unpack: Processor, src_a: int, src_b: int) -> None:
    engine: Engine = unpack.state
    engine.formats[0].change(unpack, src_a)
    engine.formats[1].change(unpack, src_b)
    engine.rearranging = Programmed()


def _reconfigure(unpack: Processor, source: int, new: int, old: int) -> None:
    unpack.state.formats[source].change(unpack, new, old)


def _init(unpack: Processor, name: str, transposes: int) -> None:
    engine: Engine = unpack.state
    engine.unpack_program = Programmed(OPERATIONS[name], transposes, unpack.site())
    if name in ("tilize", "untilize"):
        engine.rearranging = engine.unpack_program


def _uninit(unpack: Processor) -> None:
    unpack.state.rearranging = Programmed()


def _unpack_one(unpack: Processor, name: str, index: int, position: int) -> Stall | None:
    engine: Engine = unpack.state
    if len(engine.operands) >= SRC_DEPTH:
        return engine.sources_full
    operation, cb = OPERATIONS[name], unpack.cb(index)
    reported = _check(unpack, operation, cb)
    tile = _read(unpack, operation, cb, position)
    if operation.axis:
        tile = tile.moved(lambda values: BROADCASTS[operation.axis](values, 0))
    elif name == "transpose":
        tile = tile.moved(lambda values: values.T.copy())
    elif name == "copy" and engine.unpack_program.flag and not reported:
        tile = _partly_transposed(tile, engine.unpack_program.flag)
    _hand_over(unpack, [tile], [], cb, reported)
    return None


def _unpack_two(
    unpack: Processor, name: str, index_a: int, index_b: int, position_a: int, position_b: int, row: int
) -> Stall | None:
    engine: Engine = unpack.state
    if len(engine.operands) >= SRC_DEPTH:
        return engine.sources_full
    operation, cb_a, cb_b = OPERATIONS[name], unpack.cb(index_a), unpack.cb(index_b)
    reported = _check(unpack, operation, cb_a, cb_b)
    a, b = _read(unpack, operation, cb_a, position_a), _read(unpack, operation, cb_b, position_b)
    if operation.unpack_program in BROADCASTS:
        if row >= SIDE:
            unpack.fail(Kind.OUT_OF_BOUNDS, f"a tile has no row {row} to broadcast", f"read by {unpack.name}")
        b = b.moved(lambda values: BROADCASTS[operation.axis](values, row))
    elif operation.unpack_program == "reduce":
        b = _weights_for(cb_a.tile, b, operation.axis)
    _hand_over(unpack, [a], [b], cb_a, reported)
    return None


def _unpack_matmul(
    unpack: Processor,
    index_0: int,
    index_1: int,
    first_0: int,
    first_1: int,
    columns: int,
    rows: int,
    inner: int,
) -> Stall | None:
    """One step along the inner dimension: a column of `rows` tiles of in0, and a row of in1."""
    engine: Engine = unpack.state
    if len(engine.operands) >= SRC_DEPTH:
        return engine.sources_full
    operation, in0, in1 = OPERATIONS["matmul"], unpack.cb(index_0), unpack.cb(index_1)
    reported = _check(unpack, operation, in0, in1)
    left = [_read(unpack, operation, in0, first_0 + row * inner) for row in range(rows)]
    right = [_read(unpack, operation, in1, first_1 + column) for column in range(columns)]
    if engine.unpack_program.flag and not reported:
        right = [tile.moved(np.transpose) for tile in right]
    _hand_over(unpack, left, right, in1, reported)
    return None


def _unpack_rows(unpack: Processor, index: int, count: int, first: int) -> Stall | None:
    """Cut `count` tiles out of row-major rows that are `count` tiles wide."""
    engine: Engine = unpack.state
    if len(engine.operands) >= SRC_DEPTH:
        return engine.sources_full
    operation, cb = OPERATIONS["tilize"], unpack.cb(index)
    reported = _check(unpack, operation, cb)
    if not count:
        return None
    form, (rows, columns) = row_major_format(unpack, cb), cb.tile
    size_bytes = count * form.size_bytes(cb.tile)
    offset_bytes = first // count * size_bytes + first % count * columns * form.bits // 8
    data, undefined = unpack.read(cb.front(unpack, offset_bytes, size_bytes), size_bytes, unpack.site())
    stripe = tiles.decode_run(form, data, undefined)
    for number in range(count):
        tile = stripe.moved(
            lambda values, at=number: tiles.padded(values.reshape(rows, count, columns)[:, at])  # type: ignore[misc]
        )
        _hand_over(unpack, [_narrowed(unpack, operation, cb, form, tile)], [], cb, reported)
    return None


def _unpack_as_rows(unpack: Processor, index: int, count: int) -> Stall | None:
    """Rearrange `count` tiles so that packing them, one after the other, writes row-major rows."""
    engine: Engine = unpack.state
    if len(engine.operands) >= SRC_DEPTH:
        return engine.sources_full
    operation, cb = OPERATIONS["untilize"], unpack.cb(index)
    reported = _check(unpack, operation, cb)
    if not count:
        return None
    stripe = tiles.side_by_side(
        [_read(unpack, operation, cb, position) for position in range(count)], cb.tile
    )
    for number in range(count):
        tile = stripe.moved(
            lambda values, at=number: tiles.from_faces(values.reshape(count, -1)[at], cb.tile)  # type: ignore[misc]
        )
        _hand_over(unpack, [tile], [], cb, reported)
    return None


def _tile_address(unpack: Processor, index: int, position: int) -> int:
    cb = unpack.cb(index)
    return cb.read_pointers[unpack.role] + position * cb.page_bytes


def row_major_format(thread: Processor, cb: CircularBuffer) -> Format:
    form = format_of(thread, cb)
    if form.is_block:
        message = f"CB {cb.index} holds {form.name}, which has no row-major form"
        thread.fail(Kind.LAYOUT_MISMATCH, message, f"used for rows by {thread.name}")
    return form


def _check(unpack: Processor, operation: Operation, *cbs: CircularBuffer) -> bool:
    """Report formats and inits that do not suit the call. True if the init is at fault."""
    engine: Engine = unpack.state
    formats = engine.formats
    for source, cb in zip(operation.sources, cbs, strict=True):
        if formats[source].cb is cb or formats[source].fits(cb):
            continue
        swapped = zip(operation.sources, cbs, strict=True)
        if operation.either_source and all(formats[1 - other].fits(each) for other, each in swapped):
            break
        remedy = f"reconfig_data_format_{SOURCE_NAMES[source].lower()}"
        formats[source].report_misfit(unpack, cb, SOURCE_NAMES[source], "unpacked", remedy)
    last, rearranging = engine.unpack_program, engine.rearranging.operation
    if last.operation is None or last.operation.unpack_program != operation.unpack_program:
        report_missing_init(unpack, operation, last)
        return True
    if rearranging is not None and rearranging is not operation:
        name = rearranging.unpack_program
        unpack.report(
            Kind.MISUSE,
            Severity.ERROR,
            f"`{operation.call}` is called while the unpacker is still set to {name}",
            f"called by {unpack.name}",
            also=[unpack.at(f"set to {name} here", engine.rearranging.site)],
            help=f"call `{name}_uninit` after the last `{rearranging.call}`",
        )
    return False


def _read(unpack: Processor, operation: Operation, cb: CircularBuffer, position: int) -> Tile:
    form, size_bytes = format_of(unpack, cb), cb.tile_bytes
    address = cb.front(unpack, position * cb.page_bytes, size_bytes)
    data, undefined = unpack.read(address, size_bytes, unpack.site())
    tile = tiles.decode(form, data, undefined, cb.tile)
    return tile if form.is_float and form.bits < 32 else _narrowed(unpack, operation, cb, form, tile)


def _narrowed(unpack: Processor, operation: Operation, cb: CircularBuffer, form: Format, tile: Tile) -> Tile:
    """What is left of a tile after the Src registers, which are 19 bits wide."""
    config = unpack.state.config
    if not form.is_float:
        if operation.function and form.bits > 8:
            unpack.refuse(f"`{operation.call}` on {form.name}, which the matrix unit has no arithmetic for,")
        if form.bits == 32 and not config.fp32_dest_acc_en:
            message = f"{form.name} tiles are loaded into a 16-bit Dst"
            remedy = "set `fp32_dest_acc_en` in the kernel's config"
            unpack.report(
                Kind.LAYOUT_MISMATCH, Severity.WARNING, message, f"read by {unpack.name}", help=remedy
            )
        return tile
    bypasses = config.fp32_dest_acc_en and cb.index in config.unpack_to_dest_fp32 and not operation.function
    if form.bits < 32 or bypasses:
        return tile
    bits = tiles.TF32 if config.fp32_dest_acc_en else tiles.BFLOAT16
    return Tile(tiles.cut(tiles.flushed(tile.values), bits), tile.undefined)


def _partly_transposed(tile: Tile, steps: int) -> Tile:
    order = [0, 1, 2, 3]  # Face row, row, face column, column.
    if steps & _SWAPS_FACES:
        order[0], order[2] = order[2], order[0]
    if steps & _TRANSPOSES_WITHIN_FACES:
        order[1], order[3] = order[3], order[1]
    return tile.moved(lambda values: values.reshape(2, FACE, 2, FACE).transpose(order).reshape(SIDE, SIDE))


def _weights_for(shape: tiles.Shape, scaler: Tile, axis: str) -> Tile:
    """The scaler, with no weight for what a small tile lacks: its zeros must not win a maximum."""
    rows, columns = shape
    if rows == columns == SIDE:
        return scaler
    present = np.zeros((SIDE, SIDE), np.bool_)
    present[:rows, :columns] = True
    if axis == "column" and rows < FACE:
        present[0] &= np.arange(SIDE) % FACE < rows
    return scaler.moved(lambda values: np.where(present, values, values.dtype.type(0)))


def _hand_over(
    unpack: Processor, first: list[Tile], second: list[Tile], in_a: CircularBuffer, reported: bool
) -> None:
    engine: Engine = unpack.state
    precision = engine.precisions.get(in_a.index)
    if precision is None:
        form, config = format_of(unpack, in_a), engine.config
        dst_bits = tiles.FLOAT32 if config.fp32_dest_acc_en else form.dst_mantissa_bits
        long = form.bits == 32 or form.dst_mantissa_bits == tiles.TF32
        precision = Precision(config.math_fidelity, dst_bits, not form.is_float, long)
        engine.precisions[in_a.index] = precision
    engine.operands.append(Operands(first, second, precision, unpack.native.release(), reported))
    if engine.unpacked.waiters:
        unpack.notify(engine.unpacked)


HANDLERS: dict[str, Handler] = {
    "unpack_start": _start,
    "unpack_reconfigure": _reconfigure,
    "unpack_init": _init,
    "unpack_uninit": _uninit,
    "unpack_one": _unpack_one,
    "unpack_two": _unpack_two,
    "unpack_matmul": _unpack_matmul,
    "unpack_rows": _unpack_rows,
    "unpack_as_rows": _unpack_as_rows,
    "unpack_tile_address": _tile_address,
}
