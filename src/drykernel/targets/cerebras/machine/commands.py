"""What a host can ask of the wafer. The host's front end checks the arguments first."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drykernel.core.spans import Span, caller_span


class Rectangle(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(eq=False, kw_only=True)
class Command:
    span: Span | None = field(default_factory=caller_span)
    call: str = ""
    """The host's function, for reports: `memcpy_d2h`."""


@dataclass(eq=False)
class Launch(Command):
    """Calls an exported function on every PE that has it. `arguments` are the bits of each."""

    name: str
    arguments: tuple[int, ...] = ()


@dataclass(eq=False)
class Transfer(Command):
    """`words` is contiguous, [height, width, items per PE]. A read fills it in place."""

    area: Rectangle
    words: NDArray[np.uint32]


@dataclass(eq=False)
class CopyIn(Transfer):
    """Writes an exported symbol. Items of 2 bytes are the low halves of the words."""

    name: str
    item_bytes: int = 4


@dataclass(eq=False)
class CopyOut(Transfer):
    name: str
    item_bytes: int = 4
    writers: NDArray[np.uint16] | None = None
    """Filled in, in the shape of `words`: who last wrote each item. See `Machine.writer`."""
    write_counts: NDArray[np.uint8] | None = None
    """Likewise: how often the PE wrote each, counted afresh after the host has set or read it."""


@dataclass(eq=False)
class StreamIn(Transfer):
    color: int


@dataclass(eq=False)
class StreamOut(Transfer):
    color: int
    writers: NDArray[np.uint16] | None = None
    """As for CopyOut: the operation that sent each item."""
