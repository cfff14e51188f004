"""Bounds checks and element addresses for NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import address_of

_INT64 = np.iinfo(np.int64)


def stop_out_of_bounds(
    site: int, address: int, is_write: bool, axis: int, index: Sequence[int], shape: Sequence[int]
) -> NoReturn:
    clipped = [min(max(number, _INT64.min), _INT64.max) for number in index]
    _native.gpu.thread.out_of_bounds(site, address, is_write, axis, clipped, shape)


def check_bounds(
    site: Callable[[], int], array: NDArray[Any], index: Sequence[object], is_write: bool
) -> None:
    """Stop the thread if an integer of `index` is outside its axis. A negative one may wrap once."""
    parts = [part for part in index if part is not None]
    for position, part in enumerate(parts):
        if part is Ellipsis:
            parts[position : position + 1] = [slice(None)] * (array.ndim - len(parts) + 1)
            break
    for axis, (part, size) in enumerate(zip(parts, array.shape, strict=False)):
        if type(part) is int and not -size <= part < size:
            written = [part if type(part) is int else 0 for part in parts]
            stop_out_of_bounds(site(), address_of(array), is_write, axis, written, array.shape)


def element_addresses(array: NDArray[Any], index: Any = Ellipsis) -> NDArray[np.int64]:
    """The address of each element of `array[index]`, in its shape."""
    addresses = np.broadcast_to(np.int64(address_of(array)), array.shape)[index]
    axes: tuple[NDArray[Any], ...] = np.indices(array.shape, sparse=True)
    for positions, stride in zip(axes, array.strides, strict=True):
        addresses = addresses + np.broadcast_to(positions, array.shape)[index] * stride
    return np.asarray(addresses)
