"""The numbers of the vector and cube units: the type that they compute in, and how `TCVT` rounds.

Every result is rounded once to its element type. A device's own last bits may differ where its order of
summation or its approximation of a function is not documented.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle.formats import number_format

Array = NDArray[Any]

ROUND_MODES = ("CAST_NONE", "CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC", "CAST_ODD")
"""The members of `RoundMode`, in order."""


def _odd_integer(x: Array) -> Array:
    low = np.floor(x)
    return np.where((low == x) | (low % 2 == 1), low, low + 1)


_TO_INTEGER: Mapping[str, Callable[[Array], Array]] = {
    "CAST_NONE": np.rint,
    "CAST_RINT": np.rint,
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_ROUND": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "CAST_TRUNC": np.trunc,
    "CAST_ODD": _odd_integer,
}


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "iu"


def widened(values: Array) -> Array:
    """16-bit floats as float32, which has the digits to round their sums, products and quotients right."""
    return values.astype(np.float32) if values.itemsize == 2 and is_float(values.dtype) else values


def pad_value(pad: str, dtype: np.dtype[Any]) -> Array:
    low, high = (-np.inf, np.inf) if is_float(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.array({"Zero": 0, "Min": low, "Max": high}[pad], dtype)


def converted(values: Array, element: str, mode: str, saturate: bool | None) -> tuple[Array, Array | None]:
    """`values` as `element`s, and for an integer type which of them lay outside its range.

    If `saturate` is None, integers saturate and floats overflow to infinity.
    """
    target = number_format(element)
    if target.is_float:
        result = _to_float(values, element, mode)
        if saturate:
            result = np.clip(widened(result), -target.largest, target.largest).astype(target.dtype)
        return result, None
    limits = np.iinfo(target.dtype)
    if is_float(values.dtype):
        whole = np.nan_to_num(_TO_INTEGER[mode](values.astype(np.float64)))
        below, above = whole < limits.min, whole >= float(limits.max + 1)
        rest = np.fmod(whole, 2.0**64)
        magnitude = np.abs(rest).astype(np.uint64)
        wrapped = np.where(rest < 0, -magnitude, magnitude).astype(target.dtype)
    else:
        below, above, wrapped = values < limits.min, values > limits.max, values.astype(target.dtype)
    if saturate is not False:
        wrapped[below], wrapped[above] = limits.min, limits.max
    return wrapped, below | above


def _to_float(values: Array, element: str, mode: str) -> Array:
    target = number_format(element)
    exact = widened(values) if is_float(values.dtype) else values.astype(np.float64)
    nearest = target.round(exact)
    if mode in ("CAST_NONE", "CAST_RINT"):
        return nearest
    # Floats of one sign are ordered as their bits are, so the two neighbours are one step apart.
    exact = exact.astype(np.float64)
    size = np.abs(exact)
    inner = nearest.view(f"u{nearest.itemsize}") - (np.abs(nearest.astype(np.float64)) > size)
    low, high = (np.abs(bits.view(target.dtype).astype(np.float64)) for bits in (inner, inner + 1))
    outwards = {
        "CAST_TRUNC": lambda: False,
        "CAST_FLOOR": lambda: exact < 0,
        "CAST_CEIL": lambda: exact > 0,
        "CAST_ROUND": lambda: (size - low >= high - size) | np.isinf(nearest),
        "CAST_ODD": lambda: inner % 2 == 0,
    }[mode]()
    return np.asarray(inner + ((low < size) & outwards)).view(target.dtype)
