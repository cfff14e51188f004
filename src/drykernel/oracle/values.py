"""An array's valid elements in row-major order, read piece by piece from storage of any size and layout."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle import block_floats, layouts
from drykernel.oracle.formats import NumberFormat, number_format
from drykernel.oracle.layouts import Indices, Layout
from drykernel.oracle.shapes import Shape

PIECE = 1 << 18
"""Elements at a time: their float64 temporaries stay within the cache."""
_PIECES_BETWEEN_RELEASES = 16


@dataclass(frozen=True, eq=False)
class Values:
    storage: NDArray[Any]
    """Flat and contiguous. For a block float, the bytes."""
    number: NumberFormat
    layout: Layout
    layout_is_claimed: bool = False
    """The layout is the user's word, which may be wrong, and not an array's own."""

    @classmethod
    def of(cls, array: NDArray[Any] | Values) -> Values:
        if isinstance(array, Values):
            return array
        array = np.atleast_1d(array)
        layout = layouts.row_major(array.shape)
        if array.flags.f_contiguous and not array.flags.c_contiguous:
            array, layout = array.T, layouts.column_major(array.shape)
        return cls(np.ravel(array), number_format(array.dtype), layout)

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def count(self) -> int:
        return self.layout.count

    @property
    def is_plain(self) -> bool:
        """Whether the storage begins with the values, as this CPU reads them."""
        return self.layout.is_plain and not self.number.block_bits and self.storage.dtype.isnative

    def take(self, numbers: Indices) -> NDArray[Any]:
        """The elements with these row-major numbers."""
        positions = self.layout.positions(numbers)
        if self.number.block_bits:
            return block_floats.unpack_at(self.storage, positions, self.number.block_bits)
        return self.storage[positions].astype(self.number.dtype, copy=False)

    def run(self, start: int, stop: int) -> NDArray[Any]:
        return self.storage[start:stop] if self.is_plain else self.take(np.arange(start, stop))

    def release(self) -> None:
        """Hand a mapped file's pages back, so that memory does not grow with the file."""
        owner: Any = self.storage
        while isinstance(owner, np.ndarray | memoryview):
            owner = owner.obj if isinstance(owner, memoryview) else owner.base
        if isinstance(owner, mmap.mmap):
            with memoryview(owner) as mapped:
                if mapped.readonly:  # A private map that was written to would lose its changes.
                    owner.madvise(mmap.MADV_DONTNEED)


def pieces(*arrays: Values, size: int = PIECE) -> Iterator[tuple[int, int]]:
    """Ranges that cover the first array's elements."""
    count = arrays[0].count
    for start in range(0, count, size):
        yield start, min(start + size, count)
        if (start + size) % (PIECE * _PIECES_BETWEEN_RELEASES) == 0:
            for array in arrays:
                array.release()
