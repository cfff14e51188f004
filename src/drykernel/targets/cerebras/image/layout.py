"""How pointers and descriptors are laid out in the model's memory, which is little-endian.

Both are wider than on the device, since they carry the bounds of the array that they point into.
So a program's use of the 48 KiB is counted apart, in `Program.device_bytes`.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from drykernel.targets.cerebras.arch import NUM_DSRS

POINTER_BYTES = 8
MAX_DATA_BYTES = 1 << 19
"""Of a program's globals and constants, as the model lays them out."""
NO_ID = 255
"""A descriptor's color or queue, where it has none."""

_ADDRESS_BITS = 24
_BOUND_BITS = 20


def pointer(start: int, size_bytes: int, offset_bytes: int = 0) -> int:
    """A pointer into the object at `start`: 24 bits of address, then 20 for each bound. 0 is null."""
    address = (start + offset_bytes) % (1 << _ADDRESS_BITS)
    return address | start << _ADDRESS_BITS | (start + size_bytes) << (_ADDRESS_BITS + _BOUND_BITS)


def split_pointer(bits: int) -> tuple[int, int, int]:
    """The arguments of `pointer` that give these bits."""
    sign = 1 << (_ADDRESS_BITS - 1)
    address = (bits % (1 << _ADDRESS_BITS) ^ sign) - sign
    start = (bits >> _ADDRESS_BITS) % (1 << _BOUND_BITS)
    end = (bits >> (_ADDRESS_BITS + _BOUND_BITS)) % (1 << _BOUND_BITS)
    return start, end - start, address - start


class DsrFile(IntEnum):
    DEST = 0
    SRC0 = 1
    SRC1 = 2


def dsr_number(file: DsrFile, index: int) -> int:
    return file * NUM_DSRS + index


class DsdKind(IntEnum):
    UNSET = 0
    MEMORY = 1
    CIRCULAR = 2
    FABRIC_IN = 3
    FABRIC_OUT = 4
    FIFO = 5
    """For a DSR that holds a FIFO, whose number is in `queue`."""


class DsdFlag(IntFlag):
    PLAIN = 0
    INDEX_OFFSET = 1
    CONTROL = 2
    ADVANCE_SWITCH = 4
    ZERO_FIRST_SOURCE = 8
    ZERO_SECOND_SOURCE = 16
    CONTROL_TRANSFORM = 32
    SIMD = 64
    """Two 16-bit elements share a wavelet."""


# Offsets of a descriptor's fields. Code changes a DSD by storing into a copy of it.
DSD_BASE = 0  # a pointer, with the DSD's offset already added
DSD_EXTENTS = 8  # four U16, innermost first
DSD_STRIDES = 16  # four I16, innermost first, in elements: each is the jump from the last element visited
DSD_KIND = 24  # U8
DSD_RANK = 25  # U8
DSD_COLOR = 26  # U8
DSD_QUEUE = 27  # U8
DSD_FLAGS = 28  # U16
DSD_WRAPAROUND = 30  # U16, in elements
DSD_BYTES = 32

_DSD = struct.Struct("<Q4H4h4B2H")


@dataclass(frozen=True)
class Descriptor:
    """A DSD of any type. Extents and strides are both innermost first."""

    kind: DsdKind
    extents: tuple[int, ...]
    base: int = 0
    strides: tuple[int, ...] = (1,)
    color: int = NO_ID
    queue: int = NO_ID
    flags: DsdFlag = DsdFlag.PLAIN
    wraparound: int = 0

    def pack(self) -> bytes:
        extents = (*self.extents, 1, 1, 1)[:4]
        strides = (*self.strides, 1, 1, 1)[:4]
        rest = (self.kind, len(self.extents), self.color, self.queue, self.flags, self.wraparound)
        return _DSD.pack(self.base, *extents, *strides, *rest)
