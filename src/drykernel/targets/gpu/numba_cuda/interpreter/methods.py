"""Arrays as wholes: iteration, attributes, methods, and ufuncs with an output array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import types

from drykernel import _native
from drykernel.core.memory import address_of
from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.interpreter import bridge, memory
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import apply, cast
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot
from drykernel.targets.gpu.numba_cuda.interpreter.values import (
    Array,
    Type,
    computed,
    element_type,
    split,
    type_of,
)
from drykernel.targets.gpu.numba_cuda.library.types import as_dtype

_PLAIN_ATTRIBUTES = frozenset(
    {"T", "dtype", "itemsize", "nbytes", "ndim", "real", "shape", "size", "strides"}
)


@dataclass(frozen=True)
class Range:
    numbers: range
    kind: Type
    """Of the numbers that it yields."""

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class Flat:
    array: Array

    def __len__(self) -> int:
        return self.array.size

    def element(self, spot: Spot, index: Any, *, is_write: bool) -> Array:
        array, position = self.array, memory.subscript(spot, index)
        if not 0 <= position < array.size:
            _native.gpu.thread.out_of_bounds(
                spot.site, address_of(array), is_write, 0, [position], [array.size]
            )
        element: Array = array[(*np.unravel_index(position, array.shape), ...)]
        return element


@dataclass(frozen=True)
class Method:
    """A call that is yet to get its place and its arguments."""

    run: Callable[..., Any]


def make_range(spot: Spot, *bounds: Any) -> Range:
    bounds = spot.used(bounds, Use.BRANCH)
    kind = _range_type(*map(type_of, bounds))
    numbers = [int(cast(bound, kind)) for bound in bounds]
    if numbers[2:] == [0]:
        spot.trap(ValueError, "range() arg 3 must not be zero")
    return Range(range(*numbers), kind)


@functools.cache
def _range_type(*bounds: Type) -> Type:
    return bridge.resolve(range, bounds)[1].return_type.dtype


def iterate(spot: Spot, source: Any) -> Iterator[Any]:
    if isinstance(source, Range):
        return (
            iter(source.numbers)
            if source.kind == types.int64
            else (cast(n, source.kind) for n in source.numbers)
        )
    if isinstance(source, np.ndarray):
        return (memory.get_item(spot, source, position) for position in range(len(source)))
    if isinstance(source, Flat):
        return _values(spot, source.array)
    items: Iterator[Any] = iter(source)
    return items


def _values(spot: Spot, array: Array) -> Iterator[Any]:
    return (memory.load(spot, element) for element in memory.elements(array))


def array_attribute(array: Array, name: str) -> Any:
    """None if it is none of those modelled here."""
    if name in _PLAIN_ATTRIBUTES or (name == "imag" and array.dtype.kind == "c"):
        return getattr(array, name)
    if name == "flat":
        return Flat(array)
    if name in (array.dtype.names or ()):
        return array[name]
    if name not in ARRAY_METHODS:
        return None
    return Method(lambda spot, *arguments, **options: call_method(name, spot, array, *arguments, **options))


def call_method(name: str, spot: Spot, array: Array, *arguments: Any, **options: Any) -> Any:
    if options or (arguments and name in _REDUCTIONS):
        spot.refuse(f"these arguments of `{name}`")
    return ARRAY_METHODS[name](spot, array, *arguments)


def _integers(spot: Spot, arguments: tuple[Any, ...]) -> list[int]:
    parts = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], tuple) else arguments
    return [memory.subscript(spot, part) for part in parts]


def _reshape(spot: Spot, array: Array, *shape: Any) -> Array:
    try:
        return array.reshape(_integers(spot, shape))
    except ValueError:
        spot.trap(ValueError, "total size of new array must be unchanged")


def _view(spot: Spot, array: Array, dtype: Any) -> Array:
    try:
        return array.view(as_dtype(dtype) if isinstance(dtype, types.Type) else dtype)
    except ValueError:
        spot.trap(ValueError, "new type not compatible with array")


def _item(spot: Spot, array: Array) -> Any:
    if array.size != 1:
        spot.trap(ValueError, "item(): can only convert an array of size 1 to a Python scalar")
    return next(_values(spot, array))


def _fold(function: Any, operation: Any, start: int, spot: Spot, array: Array) -> Any:
    kind = bridge.resolve(function, (type_of(array),))[1].return_type
    total = cast(start, kind)
    for value in _values(spot, array):
        total = cast(apply(operation, total, value), kind)
    return total


def _mean(spot: Spot, array: Array) -> Any:
    kind = bridge.resolve(np.mean, (type_of(array),))[1].return_type
    return cast(apply(operator.truediv, _fold(np.mean, operator.add, 0, spot, array), array.size), kind)


def _extreme(is_better: Any, wants_position: bool, spot: Spot, array: Array) -> Any:
    """As NumPy's: the first NaN wins."""
    if not array.size:
        spot.trap(ValueError, "zero-size array to reduction operation which has no identity")
    best, best_position, worst_taint = None, 0, 0
    for position, (value, taint) in enumerate(map(split, _values(spot, array))):
        worst_taint = max(worst_taint, taint)
        if best is None or value != value or is_better(value, best):
            best, best_position = value, position
        if value != value:
            break
    return computed(best_position if wants_position else best, worst_taint)


def _truths(spot: Spot, array: Array) -> Iterator[bool]:
    return (bool(split(value)[0]) for value in _values(spot, array))


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": functools.partial(_fold, np.sum, operator.add, 0),
    "prod": functools.partial(_fold, np.prod, operator.mul, 1),
    "mean": _mean,
    "min": functools.partial(_extreme, operator.lt, False),
    "max": functools.partial(_extreme, operator.gt, False),
    "argmin": functools.partial(_extreme, operator.lt, True),
    "argmax": functools.partial(_extreme, operator.gt, True),
    "any": lambda spot, array: any(_truths(spot, array)),
    "all": lambda spot, array: all(_truths(spot, array)),
}
ARRAY_METHODS: dict[str, Callable[..., Any]] = {
    **_REDUCTIONS,
    "fill": memory.assign,
    "item": _item,
    "ravel": lambda spot, array: array.reshape(-1),
    "reshape": _reshape,
    "transpose": lambda spot, array, *axes: array.transpose(_integers(spot, axes) or None),
    "view": _view,
}


def elementwise(spot: Spot, function: Any, inputs: tuple[Any, ...], outputs: tuple[Array, ...]) -> Any:
    """A ufunc or an in-place operator that stores into existing arrays."""
    shape = outputs[0].shape
    sources = [memory.broadcast(spot, source, shape) for source in inputs]
    for targets, *operands in zip(zip(*map(memory.elements, outputs), strict=True), *sources, strict=True):
        results = apply(function, *operands)
        for target, result in zip(targets, results if len(outputs) > 1 else [results], strict=True):
            memory.store(spot, target, cast(result, element_type(target.dtype)))
    return outputs if len(outputs) > 1 else outputs[0]
