"""What the host reads back: elements that nothing wrote, and the receipt for `--expect` and `--once`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.memory import Scan, View
from drykernel.core.spans import Span
from drykernel.core.wording import counted
from drykernel.oracle.expectations import ledger, receipts
from drykernel.targets.ascend.diagnose.names import buffer_name, locate

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.box import Machine
    from drykernel.targets.ascend.machine.global_memory import Allocation


def read_back(
    machine: Machine,
    allocation: Allocation,
    address: int,
    size_bytes: int,
    span: Span | None,
    rank: int = 0,
    *,
    dtype: np.dtype[Any] | None = None,
    host: object = None,
) -> None:
    """The host has received these bytes. Their type is by default the one that tiles have stored there."""
    offset, region = address - allocation.address, allocation.region
    name, start = allocation.parameter_at(offset)
    dtype = dtype or allocation.dtypes.get(start)
    if dtype is None or size_bytes % dtype.itemsize or offset % dtype.itemsize:
        dtype = np.dtype(np.uint8)
    view = View(region, region.storage[offset : offset + size_bytes].view(dtype), name)
    region.damaged = machine.damaged
    if not machine.damaged:
        _check_written(machine, allocation, view, span, rank)
    lent = receipts.Machine(machine.memory, functools.partial(locate, machine), rank)
    for alias in [each for each, at in allocation.parameters.items() if at == start and each != name]:
        region.known_as[alias] = view.array
    ledger.read_back(view, lent, span, host=host)
    region.known_as.clear()


def _check_written(
    machine: Machine, allocation: Allocation, view: View, span: Span | None, rank: int
) -> None:
    item, total, numbers = view.array.itemsize, 0, []
    for start, stop in view.scan(Scan.UNWRITTEN).tolist():
        # Shadow memory keeps atomic updates apart from writes.
        stamps = np.empty(-(-(stop - start) // item), np.uint64)
        view.region.native.last_writes(view.offset_bytes + start, item, stamps)
        if (untouched := np.flatnonzero(stamps < np.uint64(receipts.UPDATED))).size:
            total += untouched.size
            numbers += [start // item + int(untouched[0]), start // item + int(untouched[-1])]
    if not total:
        return
    unit, name = "byte" if item == 1 else "element", buffer_name(machine, allocation, view.offset_bytes)
    machine.suspect(
        Finding(
            Kind.UNWRITTEN_OUTPUT,
            Severity.WARNING,
            f"{total:,} of the {counted(view.array.size, unit)} read back from {name} were never written",
            () if span is None else (Location(span, f"rank {rank} host", "read back here"),),
            (f"the first is number {numbers[0]:,} and the last {numbers[-1]:,}",),
            "check that the shares of the blocks and ranks add up, and the valid region of the last tile",
            total,
        )
    )
