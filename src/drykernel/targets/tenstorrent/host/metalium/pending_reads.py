"""Watches the host's memory from a non-blocking read until the host has waited for it.

The data are in place at once, so that nothing is ever written into a vector that has since been freed.
A use that comes too early therefore sees the right numbers, and is reported all the same.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from drykernel.core.actors import Actor
from drykernel.core.memory import Memory, Region, address_of
from drykernel.core.session import current_session
from drykernel.core.sites import UNKNOWN_SITE, site_at

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.device import Device
    from drykernel.targets.tenstorrent.machine.queue import Readback


@dataclass(frozen=True, eq=False)
class _Pending:
    position: int
    device: Device
    readback: Readback
    region: Region


class PendingReads:
    def __init__(self, *, watched: bool) -> None:
        self._watched = watched
        self._memory = Memory()
        self.host = Actor(self._memory, "host")
        # The host never acquires from it, so each of the host's accesses to what it wrote is a race.
        self._queue = Actor(self._memory, "the command queue")
        self._reads: list[_Pending] = []
        self.issued = 0

    def add(self, device: Device, readback: Readback, target: NDArray[np.uint8]) -> None:
        if not self._watched:
            current_session().note("the host's use of a non-blocking read was not checked")
        self._forget(self._overlapping(target))  # A queue runs in order, so the later read stands for both.
        region = self._memory.adopt(target, "the host's vector", "host")
        self._queue.write(region.view(), UNKNOWN_SITE)
        self._reads.append(_Pending(self.issued, device, readback, region))
        self.issued += 1

    def readbacks_into(self, data: NDArray[np.uint8]) -> list[Readback]:
        return [read.readback for read in self._overlapping(data)]

    def complete(self, device: Device, before: float = math.inf) -> None:
        self._forget([read for read in self._reads if read.device is device and read.position < before])

    def report(self) -> None:
        """Report the early uses so far."""
        by_region = {read.region.native.id: read for read in self._reads}
        for fault in self._memory.native.take_faults():
            if (read := by_region.get(fault.region)) is not None:
                read.readback.report_early_use(site_at(fault.access.site).span)

    def _overlapping(self, data: NDArray[np.uint8]) -> list[_Pending]:
        start = address_of(data)
        return [
            read for read in self._reads if -data.size < start - read.region.address < read.region.size_bytes
        ]

    def _forget(self, reads: list[_Pending]) -> None:
        if reads:
            self.report()
            self._reads = [read for read in self._reads if read not in reads]
            reads.clear()  # A region is watched for as long as it lives.
