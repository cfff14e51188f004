"""What the host has received of one region: each element as it last arrived, and who had written it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.findings import Location
from drykernel.core.memory import Memory, View
from drykernel.core.spans import Span

# The low bits of what `Region.last_writes` gives; `native/core/stamp.hpp` has the rest.
WRITE_COUNT, UNDEFINED, UPDATED = 3, 4, 8


@dataclass(frozen=True)
class Machine:
    """What a target lends to the wording."""

    memory: Memory | None
    """None if the machine keeps its own record of writes."""
    locate: Callable[[_native.Witness], tuple[Location, ...]]
    """The line of a write, labelled with its actor; empty if no line of the user's is known."""
    rank: int = 0


@dataclass(frozen=True)
class Frame:
    """Where a view's elements lie in their region. Unlike a view, it does not keep the region alive."""

    offset_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, view: View, dtype: np.dtype[Any] | None = None) -> Frame:
        array = np.atleast_1d(view.array)
        return cls(view.offset_bytes, array.shape, array.strides, dtype or array.dtype)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bounds(self) -> tuple[int, int]:
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        low = self.offset_bytes + sum(reach for reach in reaches if reach < 0)
        return low, low + sum(map(abs, reaches)) + self.dtype.itemsize

    @property
    def grain(self) -> int:
        """The most bytes that divide every element's place and size."""
        return math.gcd(self.offset_bytes, self.dtype.itemsize, *self.strides)

    def over(self, cells: NDArray[Any], grain: int = 1, dtype: Any = None) -> NDArray[Any]:
        """The elements in an array that has one cell for each `grain` bytes of the region."""
        strides = [step // grain * cells.itemsize for step in self.strides]
        offset = self.offset_bytes // grain * cells.itemsize
        return np.ndarray(self.shape, dtype or cells.dtype, cells, offset, strides)

    def parts(self, grain: int) -> Frame:
        """With one more axis, for the pieces of `grain` bytes that make an element."""
        shape = (*self.shape, self.dtype.itemsize // grain)
        return Frame(self.offset_bytes, shape, (*self.strides, grain), self.dtype)


class Receipt:
    def __init__(self, view: View, machine: Machine, dtype: np.dtype[Any] | None) -> None:
        """`dtype` is that of the values, where the region holds only tokens for them."""
        self.machine = machine
        self.region_number = view.region.native.id
        self._size_bytes = view.region.size_bytes
        self._dtype = dtype
        # Zeroed memory costs nothing until it is touched.
        self._bytes = np.zeros(self._size_bytes, np.uint8)
        self._grain = Frame.of(view).grain
        self._stamps = np.zeros(-(-self._size_bytes // self._grain), np.uint64)
        self._seen = np.zeros(self._stamps.size, bool)
        self.first_writes: dict[int, int] = {}
        """For some offsets that were written again, the stamp of their first write."""
        self.named: dict[str, Frame] = {}
        self.last = Frame.of(view, dtype)
        self.span: Span | None = None
        self.damaged = False

    def add(self, view: View, values: NDArray[Any] | None, span: Span | None) -> None:
        region = view.region
        frame = self.last = Frame.of(view, self._dtype)
        self.named = {
            name: Frame.of(View(region, array), self._dtype) for name, array in region.known_as.items()
        }
        self._refine(math.gcd(*(each.grain for each in (frame, *self.named.values()))))
        frame.over(self._bytes, dtype=frame.dtype)[...] = view.array if values is None else values
        frame.parts(self._grain).over(self._seen, self._grain)[...] = True
        low, high = frame.bounds
        region.native.last_writes(low, self._grain, self._stamps[low // self._grain : high // self._grain])
        self.first_writes = region.native.first_writes()
        self.span, self.damaged = span, region.damaged

    def _refine(self, grain: int) -> None:
        grain = math.gcd(grain, self._grain)
        if (factor := self._grain // grain) > 1:
            self._stamps, self._seen, self._grain = (
                self._stamps.repeat(factor),
                self._seen.repeat(factor),
                grain,
            )

    def frames(self, name: str) -> list[Frame]:
        """What the buffer may mean: the kernel's argument, the last read-back, or the whole allocation."""
        named = self.named.get(name) or next(reversed(self.named.values()), self.last)
        dtype = named.dtype
        whole = Frame(0, (self._size_bytes // dtype.itemsize,), (dtype.itemsize,), dtype)
        return [named, *([self.last] if self.last.dtype == dtype else []), whole]

    def received(self, frame: Frame) -> int:
        return int(np.count_nonzero(frame.parts(self._grain).over(self._seen, self._grain).all(axis=-1)))

    def values(self, frame: Frame) -> NDArray[Any]:
        return frame.over(self._bytes, dtype=frame.dtype)

    def stamps(self, frame: Frame) -> NDArray[np.uint64]:
        """The last write of each element's first byte."""
        return frame.over(self._stamps, self._grain)

    def seen(self, frame: Frame) -> NDArray[np.bool_]:
        return frame.over(self._seen, self._grain)

    def writer(self, stamp: int) -> tuple[Location, ...]:
        memory = self.machine.memory
        witness = None if memory is None else memory.native.witness(stamp)
        return () if witness is None else self.machine.locate(witness)


OWN_RECORDS = Machine(None, lambda _: ())


class ListedReceipt(Receipt):
    """One whole read-back, from a machine whose memory is no region."""

    def __init__(
        self,
        name: str,
        values: NDArray[Any],
        stamps: NDArray[np.uint64],
        writer: Callable[[int], tuple[Location, ...]],
        span: Span | None,
    ) -> None:
        """Each value has a stamp. Above its low byte, a stamp is whatever `writer` takes it for."""
        values = np.ascontiguousarray(values)
        self.machine, self.region_number, self.span, self.damaged = OWN_RECORDS, -1, span, False
        self._size_bytes, self._grain = values.nbytes, values.itemsize
        self._bytes, self._stamps = values.reshape(-1).view(np.uint8), stamps
        self._seen = np.ones(values.size, bool)
        self._writer = writer
        self.first_writes = {}
        self.last = Frame(0, values.shape, values.strides, values.dtype)
        self.named = {name: self.last}

    def writer(self, stamp: int) -> tuple[Location, ...]:
        return self._writer(stamp) if stamp else ()
