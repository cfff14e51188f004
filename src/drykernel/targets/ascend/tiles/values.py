"""A matrix of numbers, with the elements that nothing has defined.

Undefinedness is carried from operands to results, and is no fault until it reaches global memory or a
scalar. Where it is in doubt, a result counts as defined.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drykernel.core.memory import ByteRanges

Mask = NDArray[np.bool_]


class Values(NamedTuple):
    data: NDArray[Any]
    undefined: Mask | None = None
    """None if all are defined. Otherwise it broadcasts to the shape of `data`."""

    def moved(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Values:
        """After a rearrangement that computes nothing."""
        return Values(move(self.data), None if self.undefined is None else move(self.mask))

    @property
    def mask(self) -> Mask:
        return np.broadcast_to(False if self.undefined is None else self.undefined, self.data.shape)

    def undefined_along(self, axis: int) -> Mask | None:
        return None if self.undefined is None else np.asarray(self.mask.any(axis, keepdims=True))


def either(*masks: Mask | None) -> Mask | None:
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None


def mask_of(ranges: ByteRanges, count: int, item_bytes: int) -> Mask:
    """The elements that have a byte in `ranges`."""
    opened = np.bincount(ranges[:, 0] // item_bytes, minlength=count + 1)
    closed = np.bincount(-(-ranges[:, 1] // item_bytes), minlength=count + 1)
    return np.cumsum(opened - closed)[:count] > 0


def ranges_of(mask: Mask, item_bytes: int) -> ByteRanges | None:
    edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False))
    return edges.reshape(-1, 2).astype(np.int64) * item_bytes if edges.size else None
