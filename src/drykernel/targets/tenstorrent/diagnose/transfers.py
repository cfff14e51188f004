"""Transfers that cannot be made: out of bounds, misaligned, or aimed at nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from drykernel.core.findings import Kind, Location, Severity
from drykernel.core.wording import counted
from drykernel.targets.tenstorrent import arch as layout
from drykernel.targets.tenstorrent.arch import Coord, coord_text
from drykernel.targets.tenstorrent.diagnose.names import host_location

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.buffers import Buffer
    from drykernel.targets.tenstorrent.machine.circular import CircularBuffer
    from drykernel.targets.tenstorrent.machine.cores import Core
    from drykernel.targets.tenstorrent.machine.processor import Processor

_FAR_BEYOND_L1 = 1 << 24


def _created(buffer: Buffer) -> tuple[Location, ...]:
    return host_location(buffer.span, "the buffer is created here")


def _shape(buffer: Buffer) -> str:
    return f"`{buffer.label}` has {counted(buffer.num_pages, 'page')} of {buffer.page_bytes:,} bytes"


def stray_address(
    processor: Processor, address: int, marked: list[tuple[Buffer, int]], done: str
) -> NoReturn:
    label = f"{done} by {processor.name}"
    if not marked:
        processor.fail(Kind.OUT_OF_BOUNDS, f"{address:#x} is not the NoC address of one core or bank", label)
    buffer, page = marked[0]
    processor.fail(
        Kind.OUT_OF_BOUNDS,
        f"page {page:,} of {buffer.title} is {done}, but its last page is {buffer.num_pages - 1:,}",
        label,
        notes=[_shape(buffer)],
        help="check this core's first page and its number of pages",
    )


def past_buffer(processor: Processor, buffer: Buffer, address: int, size_bytes: int, done: str) -> NoReturn:
    processor.fail(
        Kind.OUT_OF_BOUNDS,
        f"a transfer runs past the end of {buffer.title}",
        f"{size_bytes:,} bytes are {done} by {processor.name}, "
        f"from byte {address - buffer.address:,} of a bank",
        notes=[f"{_shape(buffer)}, spread over {counted(min(len(buffer.banks), buffer.num_pages), 'bank')}"],
        help="a transfer stays in one bank, so move the pages one by one"
        * (size_bytes > buffer.stride_bytes),
    )


def past_circular_buffer(
    processor: Processor, core: Core, cb: CircularBuffer, address: int, size_bytes: int, done: str
) -> NoReturn:
    processor.fail(
        Kind.OUT_OF_BOUNDS,
        f"a transfer runs {address + size_bytes - cb.end:,} bytes past the end of CB {cb.index}",
        f"{size_bytes:,} bytes are {done} by {processor.name}, from byte {address - cb.address:,} of the CB",
        notes=[f"on core {coord_text(core.coord)}, {cb.shape_note}"],
        help="a transfer does not wrap round: enlarge the CB, or check the offset and the size",
    )


def in_no_buffer(processor: Processor, in_dram: bool, address: int, done: str) -> NoReturn:
    device, label = processor.launch.device, f"{done} by {processor.name}"
    allocator = device.dram if in_dram else device.l1
    if (freed := allocator.freed_at(address)) is not None:
        processor.fail(
            Kind.USE_AFTER_FREE,
            f"{freed.title} is {done} after it was freed",
            label,
            also=host_location(freed.freed_at, "freed here") or _created(freed),
            help="keep the buffer until the program is enqueued: its address alone does not",
        )
    notes = []
    if (other := (device.l1 if in_dram else device.dram).at(address)) is not None:
        notes.append(f"it is an address in {other.title}")
    elif (below := allocator.below(address)) is not None:
        notes.append(f"it is {address - below.address - below.bank_bytes:,} bytes past {below.title}")
    message = f"{'DRAM' if in_dram else 'L1'} address {address:#x} lies in no buffer"
    processor.fail(Kind.OUT_OF_BOUNDS, message, label, notes=notes)


def check_unallocated(processor: Processor, core: Core, address: int, size_bytes: int, done: str) -> None:
    """L1 outside every CB and buffer is the kernel's own affair, unless it is the firmware's or was freed."""
    device = processor.launch.device
    first_free, end = device.arch.l1_first_free, address + size_bytes
    where = f"on core {coord_text(core.coord)}"
    label = f"{size_bytes:,} bytes are {done} by {processor.name}"
    if address >= _FAR_BEYOND_L1:
        # The number is left out, since that of a variable changes from run to run.
        processor.fail(
            Kind.OUT_OF_BOUNDS,
            f"a transfer names an address {where} that lies far beyond L1",
            label,
            notes=["a kernel's variables lie in its processor's private memory, which the NoC cannot reach"],
            help="take the local address from a CB or an L1 buffer, and check the order of the arguments",
        )
    if end > device.arch.l1_bytes:
        message = f"L1 address {address:#x} {where} is {done}, but L1 ends at {device.arch.l1_bytes:#x}"
        processor.fail(Kind.OUT_OF_BOUNDS, message, label)
    if address >= first_free:
        if device.l1.freed_at(address) is not None:
            in_no_buffer(processor, False, address, done)
        below = [cb for cb in core.own_cbs if cb.end <= address < cb.guard_end]
        # One of the sender's own CBs may serve only to name this address.
        if below and not any(cb.address <= address and end <= cb.end for cb in processor.core.own_cbs):
            past_circular_buffer(processor, core, below[-1], address, size_bytes, done)
    elif layout.SEMAPHORE_BASE <= address < layout.SEMAPHORE_END:
        # A multicast's rectangle may hold cores that take no part in the program.
        if core.processors and done == "read" and size_bytes <= layout.L1_ALIGNMENT:
            no_such_semaphore(processor, core, address)
    elif address < layout.ZEROS_BASE or (done != "read" and address < layout.ARGS_BASE):
        processor.fail(
            Kind.OUT_OF_BOUNDS,
            f"L1 address {address:#x} {where} is {done}, but belongs to the firmware",
            label,
            notes=[f"programs have L1 from {first_free:#x} up"],
        )


def no_such_semaphore(processor: Processor, core: Core, address: int) -> NoReturn:
    number = (address - layout.SEMAPHORE_BASE) // layout.L1_ALIGNMENT
    processor.fail(
        Kind.UNINITIALIZED_READ,
        f"semaphore {number} is used on core {coord_text(core.coord)}, where the host has not created it",
        f"used by {processor.name}",
        help="create the semaphore on every core that waits for it or counts in it",
    )


def no_such_core(processor: Processor, virtual: Coord, done: str) -> NoReturn:
    arch = processor.launch.device.arch
    first, last = arch.virtual((0, 0)), (arch.columns[-1], arch.rows[-1])
    hint = "kernels need virtual coordinates: pass the result of `worker_core_from_logical_core`"
    if virtual == (0, 0):
        hint += "; a plain address has none, and needs an accessor or `get_noc_addr`"
    processor.fail(
        Kind.OUT_OF_BOUNDS,
        f"there is no worker core or DRAM bank at NoC coordinates {coord_text(virtual)}",
        f"{done} by {processor.name}" if done in ("read", "written") else f"{done}, of {processor.name}",
        notes=[f"the workers of {arch.name} are {coord_text(first)} to {coord_text(last)}"],
        help=hint if arch.has(virtual) else "",
    )


def no_such_bank(processor: Processor, bank: int, num_banks: int, in_dram: bool) -> NoReturn:
    message = f"there is no {'DRAM' if in_dram else 'L1'} bank {bank}; the chip has {num_banks}"
    processor.fail(Kind.OUT_OF_BOUNDS, message, f"named by {processor.name}")


def reversed_multicast(processor: Processor, noc: int, start: Coord, end: Coord) -> NoReturn:
    processor.fail(
        Kind.MISUSE,
        f"a multicast from {coord_text(start)} to {coord_text(end)} on NoC {noc} wraps round the chip",
        f"sent by {processor.name}",
        help=f"on NoC {noc} the corner with the {'higher' if noc else 'lower'} coordinates comes first",
    )


def misaligned(processor: Processor, source: int, target: int, alignment: int, what: str) -> None:
    processor.report(
        Kind.MISALIGNED,
        Severity.ERROR,
        f"the source and the destination of {what} must be equal modulo {alignment}",
        f"{processor.name} moves data from {source:#x} to {target:#x}",
        notes=[
            f"the remainders are {source % alignment} and {target % alignment}, "
            f"and the rule is that of {processor.launch.device.arch.name}"
        ],
    )


def empty_transfer(processor: Processor) -> None:
    processor.report(
        Kind.MISUSE, Severity.ERROR, "a NoC transfer has no bytes", f"issued by {processor.name}"
    )


def warn_of_other_layout(processor: Processor, buffer: Buffer, page_bytes: int, sharded: bool) -> None:
    key = (processor.site(), buffer)
    if key in processor.launch.warned:
        return
    processor.launch.warned.add(key)
    taken = f"have pages of {page_bytes:,} bytes"
    if sharded != (buffer.sharding is not None):
        taken = "be sharded" if sharded else "be interleaved"
    processor.report(
        Kind.LAYOUT_MISMATCH,
        Severity.WARNING,
        f"an accessor takes {buffer.title} to {taken}",
        f"used by {processor.name}",
        notes=[f"{_shape(buffer)}, {'sharded' if buffer.sharding else 'interleaved'}"],
        help="the kernel's pages are not the host's: give both the same page size and layout",
    )
