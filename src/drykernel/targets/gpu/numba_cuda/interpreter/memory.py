"""Checked loads and stores of arrays and records."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Any

import numpy as np

from drykernel import _native
from drykernel.core.memory import address_of
from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import cast
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot
from drykernel.targets.gpu.numba_cuda.interpreter.values import (
    Array,
    Record,
    Undefined,
    element_type,
    normalized,
    split,
)
from drykernel.targets.gpu.watched.indexing import check_bounds


def part_of(spot: Spot, array: Array, index: Any, *, is_write: bool) -> tuple[Array, bool]:
    """The view that `index` selects, and whether it is one element. A bad index stops the thread."""
    if isinstance(index, str):
        return array[index], False
    parts = [subscript(spot, part) for part in (index if isinstance(index, tuple) else (index,))]
    check_bounds(lambda: spot.site, array, parts, is_write)
    is_element = len(parts) == array.ndim and all(type(part) is int for part in parts)
    return array[tuple(parts) if Ellipsis in parts else (*parts, ...)], is_element


def subscript(spot: Spot, part: Any) -> Any:
    if type(part) is int or part is None or part is Ellipsis:
        return part
    if isinstance(part, slice):
        bounds = [subscript(spot, bound) for bound in (part.start, part.stop, part.step)]
        if bounds[2] == 0:
            spot.trap(ValueError, "slice step cannot be zero")
        return slice(*bounds)
    part = spot.used(part, Use.INDEX)
    if isinstance(part, np.ndarray):
        if part.ndim:
            spot.refuse("an array as an index")
        return subscript(spot, load(spot, part))
    return int(part.value if isinstance(part, enum.Enum) else part)


def get_item(spot: Spot, array: Array, index: Any) -> Any:
    part, is_element = part_of(spot, array, index, is_write=False)
    return load(spot, part) if is_element else part


def set_item(spot: Spot, array: Array, index: Any, value: Any) -> None:
    part, is_element = part_of(spot, array, index, is_write=True)
    if is_element:
        store(spot, part, value)
    else:
        assign(spot, part, value)


def load(spot: Spot, element: Array) -> Any:
    """The value of a 0-d view."""
    if element.dtype.names:
        return Record(element)
    taint = _native.gpu.thread.load(spot.site, address_of(element), element.itemsize, _alignment(element))
    value = normalized(element[()])
    return Undefined(value, taint) if taint else value


def store(spot: Spot, element: Array, value: Any) -> None:
    if isinstance(value, np.ndarray):
        value = load(spot, value.reshape(()))
    if isinstance(value, Record):
        # Field by field, so that one undefined field does not spoil the others.
        for name in element.dtype.names or ():
            assign(spot, field_of(Record(element), name), field_of(value, name))
        return
    value, taint = split(value)
    value = value.value if isinstance(value, enum.Enum) else value
    new = np.array(cast(value, element_type(element.dtype)), element.dtype)
    _native.gpu.thread.store(spot.site, address_of(element), new.tobytes(), _alignment(element), taint)
    element[()] = new


def _alignment(element: Array) -> int:
    # A packed record's fields are accessed byte by byte.
    return 1 if element.dtype.metadata else element.dtype.alignment


def field_of(record: Record, name: str) -> Array:
    field: Array = record._memory[name]
    if record._memory.dtype.isalignedstruct or field.dtype.names:
        return field
    return field.view(np.dtype(field.dtype, metadata={"packed": True}))


def get_field(spot: Spot, record: Record, name: str) -> Any:
    field = field_of(record, name)
    return field if field.ndim else load(spot, field)


def elements(array: Array) -> Iterator[Array]:
    """A 0-d view of each element, in C order."""
    return (array[(*index, ...)] for index in np.ndindex(array.shape))


def assign(spot: Spot, target: Array, source: Any) -> None:
    """`target[...] = source`, element by element."""
    if isinstance(source, tuple) and target.ndim:
        if len(source) != len(target):
            spot.trap(ValueError, "cannot assign slice from input of different size")
        for position, value in enumerate(source):
            assign(spot, target[position, ...], value)
        return
    for element, value in zip(elements(target), broadcast(spot, source, target.shape), strict=True):
        store(spot, element, value)


def broadcast(spot: Spot, source: Any, shape: tuple[int, ...]) -> Iterator[Any]:
    """The values of an array or a scalar, stretched to `shape`."""
    if not isinstance(source, np.ndarray):
        return (source for _ in np.ndindex(shape))
    while source.ndim > len(shape) and len(source) == 1:
        source = source[0, ...]
    try:
        stretched = np.broadcast_to(source, shape)
    except ValueError:
        spot.trap(ValueError, "cannot assign slice from input of different size")
    return (load(spot, element) for element in elements(stretched))
