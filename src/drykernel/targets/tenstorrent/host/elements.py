"""The types of the elements that a host moves.

bfloat16 is handled as its bits: importing ml_dtypes takes longer than a small program runs, so that is left
until a read-back is compared with expected values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle.formats import number_format

Arrange = Callable[[NDArray[Any]], NDArray[Any]]
_QUIET_NAN = 0x7FC0


def read_as(element: str, arrange: Arrange) -> tuple[np.dtype[Any], Arrange]:
    """The `dtype` and `arrange` for `CommandQueue.read`."""
    if element != "bfloat16":
        return number_format(element).dtype, arrange
    # The queue also arranges its records of the elements, which never have 16 bits.
    return np.dtype(np.uint16), lambda flat: arrange(
        flat.view(number_format(element).dtype) if flat.dtype == np.uint16 else flat
    )


def encode(element: str, values: NDArray[Any]) -> NDArray[np.uint8]:
    """Floats are rounded to nearest even, by way of float32. Integers wrap."""
    with np.errstate(invalid="ignore", over="ignore"):
        if "int" in element:
            return number_format(element).encode(values.astype(np.int64))
        singles = values.astype(np.float32).ravel()
    if element != "bfloat16":
        return number_format(element).encode(singles)
    words = singles.view(np.uint32)
    halves = ((words + (0x7FFF + (words >> 16 & 1))) >> 16).astype(np.uint16)
    halves[np.isnan(singles)] = _QUIET_NAN
    return halves.view(np.uint8)


def decode(element: str, data: NDArray[np.uint8]) -> NDArray[Any]:
    """Every kind of float comes as float32."""
    if element != "bfloat16":
        return number_format(element).decode(data)
    return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
