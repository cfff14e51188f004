"""The pack thread: it writes tiles of Dst to L1.

On the way a tile passes the mask of a reduction, ReLU, the conversion to the CB's format and, if that
is on, an addition to what L1 holds. A cleared register packs as zeros.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from drykernel.core.findings import Kind, Severity
from drykernel.targets.tenstorrent.compute import tiles
from drykernel.targets.tenstorrent.compute.dst import check_index, held_section
from drykernel.targets.tenstorrent.compute.engine import PackerState, Section
from drykernel.targets.tenstorrent.compute.fpu import REDUCED
from drykernel.targets.tenstorrent.compute.tiles import SIDE, ZEROS, Format, Tile
from drykernel.targets.tenstorrent.compute.unpacker import format_of, row_major_format
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Stall

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.circular import CircularBuffer

_NEXT_SLOT = -1
_MIN_THRESHOLD_RELU, _MAX_THRESHOLD_RELU = 2, 3


def _start(pack: Processor, index: int) -> None:
    pack.state.packer = PackerState()
    pack.state.packer.format.change(pack, index)


def _reconfigure(pack: Processor, new: int, old: int) -> None:
    pack.state.packer.format.change(pack, new, old)


def _set_untilizing(pack: Processor, on: int) -> None:
    pack.state.packer.untilizing_at = pack.site() if on else 0


def _set_mask(pack: Processor, axis: str, by_init: int) -> None:
    state: PackerState = pack.state.packer
    state.mask, state.masked_at = axis, pack.site() if by_init else 0


def _set_accumulation(pack: Processor, on: int) -> None:
    pack.state.packer.accumulates = bool(on)


def _set_relu(pack: Processor, mode: int, threshold: int) -> None:
    state: PackerState = pack.state.packer
    state.relu, state.relu_threshold = mode, threshold


def _pack_tile(pack: Processor, register: int, index: int, slot: int) -> Stall | None:
    section = held_section(pack, "packed")
    if isinstance(section, Stall):
        return section
    state: PackerState = pack.state.packer
    cb = pack.cb(index)
    _check_format(pack, cb)
    if state.untilizing_at:
        pack.report(
            Kind.MISUSE,
            Severity.ERROR,
            "a tile is packed while the packer is still set to untilize",
            f"packed by {pack.name}",
            also=[pack.at("set to untilize here", state.untilizing_at)],
            help="call `pack_untilize_uninit` first",
        )
    if slot == _NEXT_SLOT:
        slot = cb.slot
        cb.slot += 1
    form, site = format_of(pack, cb), pack.site()
    tile = _outgoing(pack, section, register, form)
    address = cb.back(pack, slot * cb.page_bytes, cb.tile_bytes)
    if state.accumulates:
        tile = _added(pack, form, tile, tiles.decode(form, *pack.read(address, cb.tile_bytes, site), cb.tile))
    data, undefined = tiles.encode(form, tile, cb.tile)
    pack.write(address, data, site, undefined)
    return None


def _pack_rows(
    pack: Processor, register: int, index: int, count: int, width: int, stripe: int, first: int, columns: int
) -> Stall | None:
    """Write `count` registers as tiles `first` onwards of a row-major stripe that is `width` tiles wide."""
    section = held_section(pack, "packed")
    if isinstance(section, Stall):
        return section
    state: PackerState = pack.state.packer
    cb = pack.cb(index)
    _check_format(pack, cb)
    if not state.untilizing_at:
        message, remedy = "rows are packed with no init for it", "call `pack_untilize_dest_init` first"
        pack.report(Kind.MISUSE, Severity.ERROR, message, f"packed by {pack.name}", help=remedy)
    if state.accumulates:
        pack.refuse("L1 accumulation while the packer untilizes")
    form, site = row_major_format(pack, cb), pack.site()
    rows, columns = cb.tile[0], min(columns, cb.tile[1])
    block = tiles.side_by_side(
        [_outgoing(pack, section, register + n, form) for n in range(count)], (rows, columns)
    )
    tile_row_bytes = columns * form.bits // 8
    start = stripe * width * cb.page_bytes + first * tile_row_bytes
    # Whole rows follow each other, and go in one write.
    runs = 1 if count == width else rows
    for run in range(runs):
        part = block.moved(lambda values, at=run: values.reshape(runs, -1)[at])  # type: ignore[misc]
        data, undefined = tiles.encode_run(form, part)
        pack.write(cb.back(pack, start + run * width * tile_row_bytes, data.size), data, site, undefined)
    return None


def _check_format(pack: Processor, cb: CircularBuffer) -> None:
    configured = pack.state.packer.format
    if configured.cb is not cb and not configured.fits(cb):
        configured.report_misfit(pack, cb, "the packer", "packed", "pack_reconfig_data_format")


def _outgoing(pack: Processor, section: Section, register: int, form: Format) -> Tile:
    check_index(pack, register)
    state: PackerState = pack.state.packer
    tile = section.tiles[register] or ZEROS
    if tile.unset_at:
        pack.report(
            Kind.UNINITIALIZED_READ,
            Severity.WARNING,
            "the SFPU works on a Dst register that nothing has filled",
            f"read by {pack.state.math.name}",
            site=tile.unset_at,
            also=[pack.at("the result is packed here")],
            notes=["a cleared register is zero to the matrix unit and the packer, but undefined to the SFPU"],
        )
    if state.mask:
        tile = _masked(pack, section, tile)
    if state.relu:
        tile = Tile(_rectified(tile.values, state, form), tile.undefined)
    return tile


def _masked(pack: Processor, section: Section, tile: Tile) -> Tile:
    state: PackerState = pack.state.packer
    passes = np.zeros((SIDE, SIDE), np.bool_)
    passes[REDUCED[state.mask]] = True
    if state.masked_at and not section.holds_reduction and tile.values[~passes].any():
        kept = {"row": "column", "column": "row", "scalar": "element"}[state.mask]
        pack.report(
            Kind.MISUSE,
            Severity.WARNING,
            f"only the first {kept} of a tile is packed, because the mask of a reduction is still on",
            f"packed by {pack.name}",
            also=[pack.at("the mask is set here", state.masked_at)],
            help="call `reduce_uninit()` once the reduction has been packed",
        )
    undefined = None if tile.undefined is None else tile.undefined & passes
    return tiles.marked(np.where(passes, tile.values, np.float32(0)), undefined)


def _rectified(values: tiles.Floats, state: PackerState, form: Format) -> tiles.Floats:
    zero = np.float32(0)
    halves = tiles.FORMATS["Float16" if form.dst_mantissa_bits == tiles.TF32 else "Float16_b"]
    threshold = halves.widen(np.array([state.relu_threshold & 0xFFFF], np.uint16))
    values = np.where(np.signbit(values), zero, values)
    if state.relu == _MIN_THRESHOLD_RELU:
        return np.where(values <= threshold, zero, values)
    return np.minimum(values, threshold) if state.relu == _MAX_THRESHOLD_RELU else values


def _added(pack: Processor, form: Format, tile: Tile, held: Tile) -> Tile:
    if form.is_block or not (form.is_float or form.bits == 32):
        pack.refuse(f"L1 accumulation in {form.name}")
    if form.is_float:
        incoming = form.widen(form.narrow(tile.values.ravel())).reshape(SIDE, SIDE)
        with np.errstate(all="ignore"):
            total = incoming + held.values
    else:
        numbers = tiles.from_sign_magnitude(tile.words) + tiles.from_sign_magnitude(held.words)
        total = tiles.to_sign_magnitude(numbers).view(np.float32)
    return tiles.marked(total, tiles.either(tile.undefined, held.undefined))


HANDLERS: dict[str, Handler] = {
    "pack_start": _start,
    "pack_reconfigure": _reconfigure,
    "pack_set_untilizing": _set_untilizing,
    "pack_set_mask": _set_mask,
    "pack_set_accumulation": _set_accumulation,
    "pack_set_relu": _set_relu,
    "pack_tile": _pack_tile,
    "pack_rows": _pack_rows,
}
