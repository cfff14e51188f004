"""Faults of a single access: where it points, what it carries, and what it does to its neighbours."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from drykernel import _native
from drykernel.core.faults import Action
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.memory import ByteRanges, Scan
from drykernel.core.session import current_session
from drykernel.core.wording import counted, place
from drykernel.targets.ascend.arch import CACHE_LINE_BYTES, Pipe
from drykernel.targets.ascend.diagnose.names import buffer_name, locate

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.cores import Core
    from drykernel.targets.ascend.machine.global_memory import Allocation
    from drykernel.targets.ascend.machine.launch import Launch
    from drykernel.targets.ascend.machine.operands import Operand
    from drykernel.targets.ascend.machine.pipes import PipeUnit

_NULL_REACH_BYTES = 1 << 24
_MAX_SCANNED_BYTES = 1 << 16
_WORD_BYTES = 4
_PEERS_NEED_WINDOWS = "only memory inside a window is reachable by peers; memory from `aclrtMalloc` is not"


def check_stray(
    core: Core, allocation: Allocation | None, address: int, low: int, high: int, dtype: np.dtype[Any]
) -> Allocation:
    """For a tensor that is not plainly where it may be. It returns only if that is a mere warning."""
    machine, label = core.machine, f"accessed by {core.name}"
    if allocation is None or allocation.device is None:
        if allocation is None and not (_NULL_REACH_BYTES < address < 1 << 47 and _is_mapped(address)):
            what = "a null pointer" if 0 <= address < _NULL_REACH_BYTES else "no allocation and no window"
            advice = "check the offset, and that a remote pointer is worked out from one inside the window"
            core.fail(Kind.OUT_OF_BOUNDS, f"a tensor points to {what}", label, help=advice)
        advice = "allocate it with `aclrtMalloc`, and copy the data there"
        core.fail(Kind.MISUSE, "a tensor points to host memory, not to global memory", label, help=advice)
    start, stop = low - allocation.address, high - allocation.address
    name = buffer_name(machine, allocation, max(address - allocation.address, 0), core.device)
    if allocation.is_freed:
        freed_at = allocation.region.freed_at
        freed = [] if freed_at is None else [Location(freed_at, label="freed here")]
        core.fail(Kind.USE_AFTER_FREE, f"{name} is accessed after it was freed", label, also=freed)
    if allocation.device != core.device and not allocation.is_window:
        message = f"{name} is outside that rank's window"
        core.fail(Kind.OUT_OF_BOUNDS, message, label, help=_PEERS_NEED_WINDOWS)
    if address % dtype.itemsize:
        core.fail(
            Kind.MISALIGNED, f"a tensor in {name} starts off a multiple of {dtype.itemsize} bytes", label
        )
    if allocation.is_window:
        name = f"{machine.device_name(allocation.device)}'s window"
    notes = [f"it takes bytes {start:,} to {stop - 1:,}; there are {allocation.size_bytes:,}"]
    if allocation.region.origin is not None and not allocation.is_window:
        notes.append(f"{name} is allocated at {place(allocation.region.origin)}")
    advice = "check the offset and the shape, above all of the last tile"
    if allocation.is_window:
        advice = "check the remote offset; `HCCL_BUFFSIZE` sets the window's size in MiB"
    if start < 0:
        message = f"a tensor starts {counted(-start, 'byte')} before {name}"
    else:
        message = f"a tensor ends {counted(stop - allocation.size_bytes, 'byte')} past the end of {name}"
    if start < 0 or stop > allocation.region.size_bytes:
        core.fail(Kind.OUT_OF_BOUNDS, message, label, notes=notes, help=advice)
    notes.append("that is within the padding which the runtime adds to an allocation")
    core.warn(Kind.OUT_OF_BOUNDS, message, label, notes=notes, help=advice)
    return allocation


def _is_mapped(address: int) -> bool:
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        ranges = (line.split(maxsplit=1)[0].split("-") for line in maps)
        return any(int(start, 16) <= address < int(stop, 16) for start, stop in ranges)


def crashed(core: Core) -> NoReturn:
    why = core.fiber.explanation()
    if "not modelled" in why.message:
        core.refuse(why.message.partition(": ")[2].partition(" is not modelled")[0] or why.message)
    message = why.message
    stop = core.fiber.stop
    if (
        stop is not None
        and "wild pointer" in message
        and (allocation := core.machine.gm.find(stop.details[1]))
    ):
        offset = stop.details[1] - allocation.address
        name = buffer_name(core.machine, allocation, max(offset, 0), core.device)
        message = (
            f"a scalar access at byte {offset:,} is outside the {allocation.size_bytes:,} bytes of {name}"
        )
    core.fail(why.kind, message, f"{why.verb} {core.name}", also=why.related, notes=why.notes, help=why.help)


def _suspect(unit: PipeUnit, operand: Operand, kind: Kind, message: str, note: str, advice: str) -> None:
    """`message` has a place for the buffer's name."""
    core, allocation = unit.core, operand.allocation
    assert allocation is not None
    name = buffer_name(core.machine, allocation, operand.offset_bytes, core.device)
    label = f"stored by {core.name}"
    core.machine.suspect(
        core.finding(
            kind, Severity.WARNING, message.format(name), label, site=unit.site, notes=[note], help=advice
        )
    )


def _share(operand: Operand, ranges: ByteRanges) -> str:
    array = operand.array
    count = -(-int((ranges[:, 1] - ranges[:, 0]).sum()) // array.itemsize)
    first = ranges[0, 0] // array.itemsize
    return f"{count:,} of the {counted(array.size, 'element')}, from number {first:,} on"


def stored_undefined(unit: PipeUnit, operand: Operand, undefined: ByteRanges) -> None:
    message = "data that comes from uninitialized memory is stored to {}"
    advice = "check that each input is filled, and that the valid regions of the load and the store agree"
    _suspect(unit, operand, Kind.UNINITIALIZED_READ, message, _share(operand, undefined), advice)


def added_to_undefined(unit: PipeUnit, operand: Operand, undefined: ByteRanges) -> None:
    message = "an atomic add goes to {}, which nothing has cleared"
    advice = "clear it before the launch; a window is not known to start as zeros"
    _suspect(unit, operand, Kind.UNINITIALIZED_READ, message, _share(operand, undefined), advice)


def overflowed(unit: PipeUnit, operand: Operand) -> None:
    note = f"each addition rounds to {operand.array.dtype.name}"
    advice = "scale the inputs down, or add in a wider type"
    _suspect(unit, operand, Kind.NON_FINITE, "an atomic add overflows to infinity in {}", note, advice)


def check_scalar_stores(launch: Launch) -> None:
    """Scalar stores are checked as they happen, but for what only shows in a whole allocation."""
    if launch.cores[0].auto or not any(core.fiber.num_accesses for core in launch.cores):
        return
    for allocation in launch.machine.gm.live.get(launch.device, ()):
        if not allocation.is_window:
            _check_padding(launch, allocation)
        is_small = allocation.size_bytes <= _MAX_SCANNED_BYTES
        if is_small and len(launch.cores) > 1 and allocation in launch.reached:
            _check_shared_lines(launch, allocation)


def _writers(
    launch: Launch, allocation: Allocation, start: int, stop: int
) -> list[tuple[int, _native.Witness]]:
    """The first and last word of each run that a scalar unit of this launch has stored."""
    machine, region = launch.machine, allocation.region.native
    found = []
    written = region.scan(_native.Footprint(start, (), (), stop - start), Scan.WRITTEN_SINCE, launch.began_at)
    for low, high in (written + start).tolist():
        stamps = np.empty(-(-(high - low) // _WORD_BYTES), np.uint64)
        region.last_writes(low, _WORD_BYTES, stamps)
        starts = np.flatnonzero(np.diff(stamps, prepend=np.uint64(0))).tolist()
        for first, end in itertools.pairwise([*starts, len(stamps)]):
            witness = machine.memory.native.witness(int(stamps[first]))
            doer = None if witness is None else machine.doers.get(witness.actor)
            if witness and doer and doer.pipe is Pipe.S and witness.action == Action.WRITE:
                found += [(low + at * _WORD_BYTES, witness) for at in (first, end - 1)]
    return found


def _check_padding(launch: Launch, allocation: Allocation) -> None:
    for offset, witness in _writers(launch, allocation, allocation.size_bytes, allocation.region.size_bytes)[
        :1
    ]:
        name = buffer_name(launch.machine, allocation, offset, launch.device)
        message = f"a scalar store at byte {offset:,} is past the {allocation.size_bytes:,} bytes of {name}"
        note = "that is within the padding which the runtime adds to an allocation"
        places = locate(launch.machine, witness)
        current_session().report(Finding(Kind.OUT_OF_BOUNDS, Severity.WARNING, message, places, (note,)))


def _check_shared_lines(launch: Launch, allocation: Allocation) -> None:
    machine, writers = launch.machine, _writers(launch, allocation, 0, allocation.size_bytes)
    for (offset, one), (next_offset, other) in itertools.pairwise(writers):
        if offset // CACHE_LINE_BYTES != next_offset // CACHE_LINE_BYTES or one.actor == other.actor:
            continue
        first, second = (machine.doers[each.actor].seat for each in (one, other))
        if (
            first.core is None
            or second.core is None
            or first.core.knows_of(second)
            or second.core.knows_of(first)
        ):
            continue
        finding = Finding(
            Kind.RACE,
            Severity.WARNING,
            f"scalar stores of two cores share a line of {buffer_name(machine, allocation, offset)}",
            locate(machine, other) + locate(machine, one),
            (f"a core writes back all {CACHE_LINE_BYTES} bytes of a line, over the other store",),
            f"give each core {CACHE_LINE_BYTES} bytes of its own, or store with `TSTORE`",
        )
        current_session().report(finding)
        return
