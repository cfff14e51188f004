"""A Tensix core: its L1, and what the running program has laid out in it. Made when first touched."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from drykernel import _native, cxx
from drykernel.core.memory import Scan
from drykernel.core.scheduler import Signal
from drykernel.core.sites import UNKNOWN_SITE
from drykernel.targets.tenstorrent.arch import ZEROS_BASE, ZEROS_BYTES, Coord, coord_text

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.buffers import Buffer
    from drykernel.targets.tenstorrent.machine.circular import CircularBuffer
    from drykernel.targets.tenstorrent.machine.device import Device
    from drykernel.targets.tenstorrent.machine.processor import Processor


class Core:
    def __init__(self, device: Device, coord: Coord) -> None:
        self.coord, self.virtual = coord, device.arch.virtual(coord)
        self.window = cxx.Window(device.arch.l1_bytes)
        self.storage = self.window.storage
        self.words = self.storage.data.cast("I")
        self.region = device.memory.adopt(
            self.storage, f"L1 of core {coord_text(coord)}", "L1", defined=False
        )
        self.native = self.region.native
        self.changed = Signal()
        """A transfer has landed here, or a flag was set."""
        self.cbs: dict[int, CircularBuffer] = {}
        self.cb_starts: list[int] = []
        self.own_cbs: list[CircularBuffer] = []
        """For each of `cb_starts`, ascending, a CB that has that memory to itself and lies over no buffer."""
        self.processors: list[Processor] = []
        self.semaphores: dict[int, int] = {}
        """By address, the last value that was set."""
        self.flags: dict[int, _native.Knowledge] = {}
        """By address, what a processor learns from seeing a word's value."""
        self.counters: set[int] = set()
        """Words that are incremented. To look at one is no race, wherever it lies."""
        self.arrivals: dict[int, tuple[int, _native.Knowledge]] = {}
        """The same for longer writes over the NoC, with their sizes."""
        self._poisoned_to = device.arch.l1_first_free
        self._setter = device.setter
        zeros = np.zeros(ZEROS_BYTES, np.uint8)
        self._setter.native.write_bytes(self.native, ZEROS_BASE, zeros, UNKNOWN_SITE, None)

    def clear(self) -> None:
        """Forget the last program. Its data stays."""
        self.cbs, self.cb_starts, self.own_cbs, self.processors = {}, [], [], []
        self.semaphores, self.flags, self.arrivals = {}, {}, {}
        self.changed, self.counters = Signal(), set()

    def expose(self, stop: int) -> None:
        """Circular buffers reach up to `stop`: what nothing has written there holds the poison pattern."""
        start = self._poisoned_to
        if stop > start:
            for low, high in self.region.view(self.storage[start:stop]).scan(Scan.UNWRITTEN).tolist():
                self.window.poison(start + low, start + high)
            self._poisoned_to = stop

    def reserve(self, buffer: Buffer) -> None:
        """A new buffer's part of this L1 is undefined."""
        start, size_bytes = buffer.address, buffer.bank_bytes
        view = self.region.view(self.storage[start : start + size_bytes])
        self._setter.write(view, UNKNOWN_SITE, None, np.array([[0, size_bytes]]), counted=False)
        self.window.poison(start, start + size_bytes)
