"""What PEs print with <simprint> and record with <debug>."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from drykernel.core.session import current_session
from drykernel.targets.cerebras.image.bytecode import Scalar
from drykernel.targets.cerebras.image.program import Message
from drykernel.targets.cerebras.library.formats import SPECIFIER
from drykernel.targets.cerebras.sdk.scalars import value_of

LOG_FILE = "sim.log"
_TRACE = "trace "


def _formatted(message: Message, values: Sequence[int]) -> str:
    arguments = iter(zip(values, message.types, strict=True))

    def spelled(specifier: str) -> str:
        return "{" if specifier == "{{" else _number(specifier[1], *next(arguments))

    return SPECIFIER.sub(lambda match: spelled(match[0]), message.text)


def _number(letter: str, bits: int, scalar: Scalar) -> str:
    value = value_of(bits, scalar)
    if letter == "X":
        return f"{int(value):0{2 * scalar.size_bytes}X}"
    return f"{int(value):0{8 * scalar.size_bytes}b}" if letter == "b" else str(value)


class DeviceOutput:
    def __init__(self) -> None:
        self.traces: dict[tuple[int, int, str], list[Any]] = {}
        """By PE and key."""
        self._path = os.path.abspath(LOG_FILE)
        self._unfinished: dict[tuple[int, int], str] = {}
        self._lines: list[str] = []
        self._mode = "w"

    def hear(self, x: int, y: int, message: Message, values: Sequence[int], time: int) -> None:
        if message.channel.startswith(_TRACE):
            entry = value_of(values[0], message.types[0]).item() if values else message.text
            trace = self.traces.setdefault((x, y, message.channel.removeprefix(_TRACE)), [])
            trace.append(bool(entry) if values and message.text == "bool" else entry)
            return
        text = message.text if message.channel == "text" else _formatted(message, values)
        *lines, self._unfinished[x, y] = (self._unfinished.get((x, y), "") + text.partition("\0")[0]).split(
            "\n"
        )
        self._lines += [f"@{time} {line}\n" for line in lines]

    def flush(self) -> None:
        """As in the SDK, what a PE has printed since its last newline never shows."""
        if not self._lines:
            return
        lines, self._lines = self._lines, []
        try:
            with open(self._path, self._mode, encoding="utf-8", errors="replace") as log:
                log.writelines(lines)
        except OSError as error:
            current_session().note(
                f"the output of <simprint> is lost: cannot write {LOG_FILE}: {error.strerror}"
            )
        else:
            current_session().note(f"the output of <simprint> is in {LOG_FILE}, stamped by a logical clock")
        self._mode = "a"
