"""A compiled layout, and the commands that `send` and `receive` make for its streams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Kind
from drykernel.core.wording import counted
from drykernel.targets.cerebras.machine.commands import Command, Rectangle, StreamIn, StreamOut
from drykernel.targets.cerebras.sdk import arguments
from drykernel.targets.cerebras.sdk.faults import refuse, reject
from drykernel.targets.cerebras.sdk.host_arrays import words_of
from drykernel.targets.cerebras.stored import StoredProgram


@dataclass(frozen=True)
class HostEnd:
    """Where the host meets a stream."""

    name: str
    cell: tuple[int, int]
    color: int
    is_input: bool

    @property
    def area(self) -> Rectangle:
        return Rectangle(*self.cell, 1, 1)


class SdkCompileArtifacts:
    def __init__(
        self, artifacts_path: str, _program: StoredProgram | None = None, _ends: Sequence[HostEnd] = ()
    ) -> None:
        if _program is None:
            raise refuse("loading `SdkCompileArtifacts` from a path")
        self.path, self.program, self.ends = artifacts_path, _program, _ends


_POLLS_BEFORE_WAITING = 32


class Streams:
    """Streams do not wait for each other, so a read goes to the machine only once the host needs it."""

    def __init__(self, ends: Sequence[HostEnd]) -> None:
        self._ends = list(ends)
        self._postponed: list[StreamOut] = []
        self.num_polls = 0
        """Since the host last sent."""
        self.outputs = [end.name for end in ends if not end.is_input]

    def number(self, port: str | int) -> int:
        for number, end in enumerate(self._ends):
            if port in (number, end.name):
                return number
        known = ", ".join(f"`{end.name}`" for end in self._ends) or "none"
        raise reject(Kind.MISUSE, f"the program has no stream {port!r:.60}", f"its streams: {known}")

    def end(self, call: str, port: str | int, *, is_input: bool) -> HostEnd:
        end = self._ends[self.number(port)]
        if end.is_input != is_input:
            way = "from" if end.is_input else "to"
            raise reject(Kind.MISUSE, f"`{call}` is given `{end.name}`, which streams {way} the host")
        return end

    @staticmethod
    def part(call: str, array: NDArray[Any], count: int | None, *, filled: bool) -> NDArray[Any]:
        """The items of the host's array that the call moves."""
        if isinstance(array, np.ndarray) and count is not None:
            if array.itemsize != 4:
                raise refuse(f"`{call}` with an array of {array.dtype}, whose items are not 32 bits,")
            if not 0 <= arguments.whole_number(call, "n_wavelets", count) <= array.size:
                moved = counted(count, "wavelet")
                raise reject(Kind.OUT_OF_BOUNDS, f"`{call}` moves {moved}, but the array has {array.size:,}")
            if count < array.size and (array.flags.c_contiguous or array.ndim == 1):
                array = array.reshape(-1)[:count]
        size = np.size(array) if count is None else count
        arguments.check_host_array(call, array, (1, 1, size), filled=filled)
        return array

    @staticmethod
    def write(end: HostEnd, array: NDArray[Any]) -> StreamIn:
        return StreamIn(end.area, words_of(array).reshape(1, 1, -1), end.color, call="send")

    def read(self, end: HostEnd, count: int) -> StreamOut:
        command = StreamOut(end.area, np.zeros((1, 1, count), np.uint32), end.color, call="receive")
        self._postponed.append(command)
        return command

    def stays_pending(self, polled: Command) -> bool:
        """A polled read may need data that the host has yet to send. A host that only polls is waiting."""
        self.num_polls += 1
        return polled in self._postponed and self.num_polls <= _POLLS_BEFORE_WAITING

    def due(self, awaited: Command | None) -> list[StreamOut]:
        """The postponed reads up to this one on its stream, or with None all of them."""
        due = list(self._postponed) if awaited is None else []
        if isinstance(awaited, StreamOut) and awaited in self._postponed:
            earlier = self._postponed[: self._postponed.index(awaited) + 1]
            due = [each for each in earlier if each.area == awaited.area]
        self._postponed = [each for each in self._postponed if each not in due]
        return due
