"""Hands what the host reads to `--expect`, `--once` and `drykernel.expect`.

A buffer is an exported symbol, or `colorN` for a stream. Its value is the last read of it, in the
order of the host's array and with the symbol's element type.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Location
from drykernel.oracle.expectations import ledger
from drykernel.oracle.expectations.receipts import WRITE_COUNT, ListedReceipt
from drykernel.targets.cerebras.machine.commands import CopyOut, StreamOut
from drykernel.targets.cerebras.machine.machine import Machine
from drykernel.targets.cerebras.sdk.arguments import in_host_order
from drykernel.targets.cerebras.sdk.scalars import dtype_of
from drykernel.targets.cerebras.sdk.transfers import Copy
from drykernel.targets.cerebras.stored import StoredProgram

# Above the ledger's own bits, a stamp holds the machine's code for the writer, then the PE's number.
_WRITER_SHIFT, _PE_SHIFT = 8, 24


class ReadBacks:
    def __init__(self, program: StoredProgram, machine: Machine, streams: Sequence[str] = ()) -> None:
        self._machine = machine
        self._width = program.image.width
        self._names = [name for name, each in program.exports.items() if each.parameters is None]
        self._names += streams
        self.launching()

    def launching(self) -> None:
        """An expectation that is stated from now on waits for a new read."""
        ledger.launching_listed(self._names)

    def record(
        self, copy: Copy, command: CopyOut | StreamOut, array: NDArray[Any], words: NDArray[np.uint32]
    ) -> None:
        if not words.size:
            return
        name = f"color{copy.number}" if copy.symbol is None else copy.symbol.name
        values = words.astype(f"u{copy.item_bytes}").view(_element_type(copy, array)).reshape(array.shape)

        def receipt() -> ListedReceipt:
            stamps = in_host_order(self._stamps(command), copy.order)
            return ListedReceipt(name, values, stamps, self._writer, command.span)

        ledger.read_back_listed(name, receipt, array)

    def record_stream(self, name: str, command: StreamOut, array: NDArray[Any]) -> None:
        """For `receive`. The last to send an item is the stream's I/O PE, so no writer is named."""
        values = command.words.view(array.dtype).reshape(array.shape)
        stamps = np.ones(values.size, np.uint64)
        ledger.read_back_listed(
            name, lambda: ListedReceipt(name, values, stamps, lambda _: (), command.span), array
        )

    def _stamps(self, command: CopyOut | StreamOut) -> NDArray[np.uint64]:
        x, y, width, height = command.area
        pes = (np.arange(y, y + height)[:, None] * self._width + np.arange(x, x + width)).astype(np.uint64)
        assert command.writers is not None
        counts = command.write_counts if isinstance(command, CopyOut) else command.writers != 0
        assert counts is not None
        stamps: NDArray[np.uint64] = np.minimum(counts, WRITE_COUNT).astype(np.uint64)
        stamps |= command.writers.astype(np.uint64) << _WRITER_SHIFT | pes[..., None] << _PE_SHIFT
        return stamps

    def _writer(self, stamp: int) -> tuple[Location, ...]:
        y, x = divmod(stamp >> _PE_SHIFT, self._width)
        at = self._machine.writer(x, y, (stamp >> _WRITER_SHIFT) & 0xFFFF)
        return () if at is None else (at,)


def _element_type(copy: Copy, array: NDArray[Any]) -> np.dtype[Any]:
    element = None if copy.symbol is None else copy.symbol.element
    if element is not None and element.size_bytes == copy.item_bytes:
        return dtype_of(element.name.lower())
    return array.dtype if copy.item_bytes == 4 else np.dtype(np.uint16)
