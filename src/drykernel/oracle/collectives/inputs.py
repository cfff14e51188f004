"""The inputs of a golden set. Each value depends on the seed, the rank and the position alone."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel._native import oracle as native
from drykernel.core.errors import InvalidInputError
from drykernel.oracle.collectives.operations import REDUCING, Collective
from drykernel.oracle.collectives.storage import Window
from drykernel.oracle.loops import Array, precision

KINDS = ("random", "position")
Draw = tuple[int, Window, Callable[[], Array]]
"""A rank, a window, and what makes the values there. It may be called on any thread, or not at all."""

_FEWEST_FLOAT_CODES = 7
_MOST_CODES = 1 << 31


def draws(collective: Collective, kind: str, seed: int, windows: Sequence[Window]) -> Iterator[Draw]:
    if kind == "position":
        make = functools.partial(_position_codes, collective, position_period(collective))
    elif not collective.number.is_float:
        make = functools.partial(_random_integers, collective, seed)
    else:
        return _normals(collective, seed, windows)
    ranks = range(collective.ranks)
    return ((rank, window, functools.partial(make, rank, window)) for rank in ranks for window in windows)


def _normals(collective: Collective, seed: int, windows: Sequence[Window]) -> Iterator[Draw]:
    dtype = collective.number.dtype
    stream = native.NormalStream(seed) if _native_stream_is_numpys() else _NumpyStream(seed)

    def draw(start: Any, count: int) -> Array:
        values = np.empty(count, dtype if dtype == np.float16 else np.float64)
        start.fill(values.view(np.uint8), native.Element[values.dtype.name])
        return values.astype(dtype, copy=False)

    for rank in range(collective.ranks):
        for window in windows:
            yield rank, window, functools.partial(draw, stream.copy(), window.size)
            stream.skip(window.size)


@functools.cache
def _native_stream_is_numpys() -> bool:
    """Not where NumPy was built with fused multiply-adds, which change the last bits."""
    values = np.empty(4096)
    native.NormalStream(0).fill(values.view(np.uint8), native.Element.float64)
    return np.array_equal(values, np.random.RandomState(0).randn(values.size))


class _NumpyStream:
    """`NormalStream`'s methods on NumPy's own, slower generator."""

    def __init__(self, seed: int) -> None:
        self._state = np.random.RandomState(seed)

    def copy(self) -> _NumpyStream:
        return copy.deepcopy(self)

    def skip(self, count: int) -> None:
        self._state.randn(count)

    def fill(self, out: NDArray[np.uint8], element: native.Element) -> None:
        values = out.view(element.name)
        values[:] = self._state.randn(values.size)


def _reduction(collective: Collective) -> str:
    return collective.reduce if collective.op in REDUCING and collective.ranks > 1 else ""


def _numbers(collective: Collective, rank: int, window: Window) -> NDArray[np.uint64]:
    """Counting through all ranks' inputs."""
    first = rank * collective.size + window.start
    return np.arange(first, first + window.size, dtype=np.uint64)


def _random_integers(collective: Collective, seed: int, rank: int, window: Window) -> Array:
    """As wide as they can be if no partial result is to overflow, in any order."""
    dtype, largest = collective.number.dtype, int(collective.number.largest)
    bits = _mixed(_numbers(collective, rank, window) + _mixed(np.array([seed], np.uint64)))
    reduction, signed = _reduction(collective), dtype.kind == "i"
    if reduction not in ("sum", "prod"):
        return bits.astype(dtype)
    # A sum shares out the range and a product the bits. What is left over goes to the ranks in turn.
    share, rest = divmod(largest if reduction == "sum" else largest.bit_length() - 1, collective.ranks)
    turn = np.arange(window.start + rank, window.stop + rank) % collective.ranks
    shares = (turn < rest).astype(np.uint64) + np.uint64(share)
    one = np.uint64(1)
    sizes = (bits >> one) % (shares + one) if reduction == "sum" else (bits >> one) % (one << shares) + one
    values: Array = sizes.astype(dtype)
    return np.where(bits & one, -values, values) if signed else values


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 sequence at these indices."""
    bits: NDArray[np.uint64] = (numbers + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def position_period(collective: Collective) -> int:
    """After how many elements the codes repeat: never, or a prime that is in step with no row or rank."""
    number = collective.number
    most = 1 << precision(number.dtype)[0] if number.is_float else int(number.largest)
    most //= collective.ranks if _reduction(collective) == "sum" else 1
    most = min(max(most, _FEWEST_FLOAT_CODES) if number.is_float else most, _MOST_CODES)
    if most >= collective.ranks * collective.size:
        return most
    for period in range(most, 1, -1):
        if collective.size % period and all(period % factor for factor in range(2, math.isqrt(period) + 1)):
            return period
    raise InvalidInputError(f"{number} has too few values to code the positions of {collective}")


def _position_codes(collective: Collective, period: int, rank: int, window: Window) -> Array:
    codes = _numbers(collective, rank, window) % np.uint64(period) + np.uint64(1)
    if _reduction(collective) == "prod":
        codes[np.arange(window.start, window.stop) % collective.ranks != rank] = 1
    return codes.astype(np.float64).astype(collective.number.dtype)
