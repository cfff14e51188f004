"""Where a run of a buffer's pages lies in checked memory, for the host's reads and writes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from drykernel.core.memory import View
from drykernel.targets.tenstorrent.machine.buffers import Buffer

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.device import Device

Stretch = tuple[View, "slice | NDArray[np.int64]"]
"""Rows of bytes, one for each page, and which pages they are, counted from the first that was asked for."""


def stretches(device: Device, buffer: Buffer, first: int, stop: int) -> list[Stretch]:
    if first == stop:
        return []
    if buffer.region is not None:
        rows = buffer.region.storage.reshape(-1, buffer.stride_bytes)
        return [(buffer.region.view(rows[first:stop, : buffer.page_bytes]), slice(None))]
    found: list[Stretch] = []
    for bank, pages in zip(buffer.banks, buffer.pages, strict=True):
        slots = np.flatnonzero((pages >= first) & (pages < stop))
        if not slots.size:
            continue
        core = device.core(device.logical[bank])
        rows = core.storage[buffer.address :][: buffer.bank_bytes].reshape(-1, buffer.stride_bytes)
        for run in np.split(slots, np.flatnonzero(np.diff(slots) > 1) + 1):
            found.append(
                (core.region.view(rows[run[0] : run[-1] + 1, : buffer.page_bytes]), pages[run] - first)
            )
    return found
