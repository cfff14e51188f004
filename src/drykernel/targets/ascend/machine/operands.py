"""What an instruction reads or writes, fixed when it is issued, and checked to lie where it may."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import Region

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.global_memory import Allocation


class Operand:
    """Elements of a region. `array` aliases them, but only accesses through a pipe are checked."""

    __slots__ = ("allocation", "array", "footprint", "offset_bytes", "region")

    def __init__(
        self,
        region: Region,
        offset_bytes: int,
        shape: Sequence[int],
        strides_bytes: Sequence[int],
        dtype: np.dtype[Any],
        allocation: Allocation | None = None,
    ) -> None:
        self.region, self.offset_bytes, self.allocation = region, offset_bytes, allocation
        self.array: NDArray[Any] = np.ndarray(shape, dtype, region.storage, offset_bytes, strides_bytes)
        self.footprint = _native.Footprint(offset_bytes, shape, strides_bytes, dtype.itemsize)


def bounds(
    start: int, shape: Sequence[int], strides_bytes: Sequence[int], item_bytes: int
) -> tuple[int, int]:
    """The first byte of a strided array, and the one after its last."""
    low, high = start, start + item_bytes
    for extent, stride in zip(shape, strides_bytes, strict=True):
        if extent <= 0:
            return start, start
        if stride < 0:
            low += (extent - 1) * stride
        else:
            high += (extent - 1) * stride
    return low, high
