"""A `Tile` and a `GlobalTensor` as they were when an instruction was issued.

In C++ each travels as one request argument, `operand.wire().sent()`; `tile_from` and `tensor_from` read it.
Both are handles and hold no data.
"""

from __future__ import annotations

import functools
import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from drykernel.core.errors import UnsupportedError
from drykernel.core.session import current_session
from drykernel.oracle.formats import number_format

BUFFERS = ("Vec", "Mat", "Left", "Right", "Acc", "Bias", "Scaling")
"""The members of `TileType`, in order."""
ELEMENTS = (
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32"),
)
BLOCK_BYTES = 32
BOX_ROWS = 16
DYNAMIC = -1

_UNPLACED = -(2**63)
_PADS = ("Null", "Zero", "Min", "Max")
_TENSOR_LAYOUTS = ("ND", "DN", "NZ")
_TILE_LAYOUTS = {(0, 0): "ND", (1, 0): "DN", (1, 1): "NZ", (0, 2): "ZN", (0, 1): "ZZ"}
_TILE_WIRE = struct.Struct("13q")
_TENSOR_WIRE = struct.Struct("12qQ")


@dataclass(frozen=True, slots=True)
class Tile:
    buffer: str
    """One of `BUFFERS`."""
    element: str
    """One of `ELEMENTS`."""
    dtype: np.dtype[Any]
    rows: int
    cols: int
    layout: str
    """ND, DN, NZ, ZN or ZZ."""
    pad: str
    valid_rows: int
    valid_cols: int
    static_rows: bool
    """Whether `valid_rows` is a constant of the type, and not `DYNAMIC`."""
    static_cols: bool
    offset_bytes: int | None
    """In its buffer. None if no `TASSIGN` has placed it."""
    identity: int
    """Tells tiles that are not placed apart."""

    @property
    def size_bytes(self) -> int:
        return self.rows * self.cols * self.dtype.itemsize

    @property
    def valid(self) -> tuple[int, int]:
        return self.valid_rows, self.valid_cols

    @property
    def c0(self) -> int:
        """The elements along the short side of a box."""
        return BOX_ROWS if self.buffer == "Acc" else BLOCK_BYTES // self.dtype.itemsize

    @property
    def is_boxed(self) -> bool:
        return self.layout not in ("ND", "DN")

    def __str__(self) -> str:
        return f"{self.rows}x{self.cols} {self.element} {self.layout} `{self.buffer}` tile"


@dataclass(frozen=True, slots=True)
class Tensor:
    element: str
    dtype: np.dtype[Any]
    layout: str
    """ND, DN or NZ."""
    shape: tuple[int, ...]
    """Five extents."""
    strides: tuple[int, ...]
    """Five strides, in elements."""
    address: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def strides_bytes(self) -> tuple[int, ...]:
        """Zero along an extent of 1, whose stride is arbitrary."""
        item = self.dtype.itemsize
        return tuple(s * item if n > 1 else 0 for n, s in zip(self.shape, self.strides, strict=True))


@functools.lru_cache(maxsize=4096)
def tile_from(wire: bytes) -> Tile:
    buffer, code, rows, cols, outer, inner, pad, *extents, offset, identity = _TILE_WIRE.unpack(wire)
    if (outer, inner) not in _TILE_LAYOUTS:
        raise _refused("a tile with `BLayout::ColMajor` and `SLayout::ColMajor`")
    static_rows, static_cols, valid_rows, valid_cols = extents
    return Tile(
        BUFFERS[buffer],
        *_element(code),
        rows,
        cols,
        _TILE_LAYOUTS[outer, inner],
        _PADS[pad],
        valid_rows,
        valid_cols,
        static_rows != DYNAMIC,
        static_cols != DYNAMIC,
        None if offset == _UNPLACED else offset,
        identity,
    )


def tensor_from(wire: bytes) -> Tensor:
    words = _TENSOR_WIRE.unpack(wire)
    return Tensor(*_element(words[0]), _TENSOR_LAYOUTS[words[1]], words[2:7], words[7:12], words[12])


@functools.cache
def _element(code: int) -> tuple[str, np.dtype[Any]]:
    if not 0 <= code < len(ELEMENTS):
        raise _refused("a tile or tensor whose elements are not integers, `half`, `bfloat16_t` or `float`")
    return ELEMENTS[code], number_format(ELEMENTS[code]).dtype


def _refused(what: str) -> Exception:
    return current_session().refuse(UnsupportedError(f"{what} is not modelled"))
