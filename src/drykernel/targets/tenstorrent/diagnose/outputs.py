"""What the host reads back: elements that nothing wrote, and the receipt for `--expect` and `--once`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.memory import Scan
from drykernel.core.session import current_session
from drykernel.core.sites import site_at
from drykernel.core.wording import counted, subscripted
from drykernel.oracle.expectations import ledger
from drykernel.oracle.expectations.receipts import UNDEFINED, WRITE_COUNT, ListedReceipt, Receipt
from drykernel.targets.tenstorrent.diagnose.names import host_location

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.device import Device
    from drykernel.targets.tenstorrent.machine.queue import Readback
    from drykernel.targets.tenstorrent.machine.stretches import Stretch

Arrange = Callable[[NDArray[Any]], NDArray[Any]]
"""Reorders and crops a buffer's elements into what the host sees."""


def judge_read_back(
    device: Device,
    readback: Readback,
    parts: list[Stretch],
    dtype: np.dtype[Any],
    arrange: Arrange | None,
    host: object,
) -> None:
    seen = _Seen(device, readback, parts, dtype, arrange)
    if not device.damaged and any(view.scan(Scan.UNDEFINED).size for view, _ in parts):
        seen.report_unwritten()
        seen.report_undefined_pages()
    for name in readback.buffer.names:
        ledger.read_back_listed(
            name, functools.partial(seen.receipt, name), readback if host is None else host
        )


class _Seen:
    def __init__(
        self,
        device: Device,
        readback: Readback,
        parts: list[Stretch],
        dtype: np.dtype[Any],
        arrange: Arrange | None,
    ) -> None:
        self._device, self._readback, self._parts = device, readback, parts
        self._buffer, self._dtype = readback.buffer, dtype
        self._count = self._buffer.size_bytes // dtype.itemsize
        self._arrange: Arrange = arrange or (lambda elements: elements)
        self._grain = int(np.gcd.reduce([dtype.itemsize, self._buffer.page_bytes, self._buffer.stride_bytes]))

    @functools.cached_property
    def _page_stamps(self) -> NDArray[np.uint64]:
        """For each page, the last write of each `_grain` bytes."""
        buffer, grain = self._buffer, self._grain
        stamps = np.empty((buffer.num_pages, buffer.page_bytes // grain), np.uint64)
        for view, which in self._parts:
            padded = np.empty((len(view.array), buffer.stride_bytes // grain), np.uint64)
            view.region.native.last_writes(view.offset_bytes, grain, padded.reshape(-1))
            stamps[which] = padded[:, : stamps.shape[1]]
        return stamps

    @property
    def _stamps(self) -> NDArray[np.uint64]:
        return self._page_stamps.reshape(-1)[:: self._dtype.itemsize // self._grain][: self._count]

    def receipt(self, name: str) -> Receipt:
        values = self._readback.data[: self._count * self._dtype.itemsize].view(self._dtype)
        stamps = np.ascontiguousarray(self._arrange(self._stamps)).reshape(-1)
        receipt = ListedReceipt(name, self._arrange(values), stamps, self._writer, self._readback.span)
        receipt.named = dict.fromkeys(reversed(self._buffer.names), receipt.last)
        receipt.damaged = self._device.damaged
        receipt.first_writes = self._first_writes(stamps)
        return receipt

    def _first_writes(self, stamps: NDArray[np.uint64]) -> dict[int, int]:
        """For the first element that was written again, which is the one that a report shows."""
        repeated, buffer = np.flatnonzero(stamps & np.uint64(WRITE_COUNT) > 1), self._buffer
        if not repeated.size or buffer.region is None:
            return {}
        size_bytes = self._dtype.itemsize
        stored = int(self._arrange(np.arange(self._count)).reshape(-1)[repeated[0]])
        page, within = divmod(stored * size_bytes, buffer.page_bytes)
        first = buffer.region.native.first_writes().get(page * buffer.stride_bytes + within)
        return {} if first is None else {int(repeated[0]) * size_bytes: first}

    def _writer(self, stamp: int) -> tuple[Location, ...]:
        witness = self._device.memory.native.witness(stamp)
        if witness is None or (span := site_at(witness.site).span) is None:
            return ()
        name = self._device.doers[witness.job].name
        return (Location(span, name, f"written by {name}"),)

    def report_unwritten(self) -> None:
        buffer = self._buffer
        stored = self._stamps & np.uint64(UNDEFINED | WRITE_COUNT) == UNDEFINED
        unwritten = self._arrange(stored)
        if not (numbers := np.flatnonzero(unwritten)).size:
            return
        first, last = (
            subscripted(buffer.label, np.unravel_index(n, unwritten.shape)) for n in numbers[[0, -1]]
        )
        pages = np.unique(np.flatnonzero(stored) * self._dtype.itemsize // buffer.page_bytes)
        current_session().report(
            Finding(
                Kind.UNWRITTEN_OUTPUT,
                Severity.WARNING,
                f"{numbers.size:,} of the {counted(unwritten.size, 'element')} read back from "
                f"{buffer.title} were never written",
                host_location(self._readback.span, "read back here"),
                (f"the first is {first} and the last {last}", f"they lie in {self._pages_text(pages)}"),
                "check that the cores' shares of the pages add up to the whole buffer",
                numbers.size,
                buffer.label,
            )
        )

    def report_undefined_pages(self) -> None:
        """Part of a page may be padding. A page with no defined byte is a result that nothing made."""
        stamps = self._page_stamps
        passed_on = (stamps & np.uint64(UNDEFINED) != 0) & (stamps & np.uint64(WRITE_COUNT) != 0)
        hollow = passed_on.all(axis=1)
        shown = self._arrange(np.repeat(hollow, stamps.shape[1])[:: self._dtype.itemsize // self._grain])
        if not shown.any() or current_session().has_errors:
            return
        pages = np.flatnonzero(hollow)
        current_session().report(
            Finding(
                Kind.UNINITIALIZED_READ,
                Severity.WARNING,
                f"{self._buffer.title} is read back with data that comes from uninitialized memory",
                self._writer(int(stamps[pages[0], 0])) + host_location(self._readback.span, "read back here"),
                (f"no byte is defined in {self._pages_text(pages)}",),
                "fill each page before it is pushed, and each input buffer before the launch",
                pages.size,
                self._buffer.label,
            )
        )

    def _pages_text(self, pages: NDArray[Any]) -> str:
        total = f"of its {counted(self._buffer.num_pages, 'page')}"
        if pages.size == 1:
            return f"page {pages[0]} {total}"
        return f"{pages.size:,} {total}, from page {pages[0]} to page {pages[-1]}"
