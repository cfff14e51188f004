"""Loads and stores with cache hints. A hint changes no value and orders nothing: they are plain indexing."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from numba.core import errors, types

from drykernel.targets.gpu.numba_cuda.library import stubs
from drykernel.targets.gpu.numba_cuda.library.emit import Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rules import (
    Case,
    Context,
    Type,
    add_rule,
)


def _check_hinted(name: str, array: Type, index: Type) -> None:
    if not isinstance(array, types.Array | types.CPointer):
        raise errors.NumbaTypeError(f"{name} operates on arrays or pointers. Got type {array}")
    is_tuple = isinstance(index, types.UniTuple)
    if not isinstance(index.dtype if is_tuple else index, types.Integer):
        raise errors.NumbaTypeError(f"{index} is not a valid index")
    if isinstance(array, types.CPointer):
        if is_tuple:
            raise errors.NumbaTypeError(f"Pointers only support scalar indexing, got tuple of {index.count}")
    elif array.ndim != (index.count if is_tuple else 1):
        given = index.count if is_tuple else "a scalar"
        raise errors.NumbaTypeError(f"Expected {array.ndim} indices, got {given}")
    if not isinstance(array.dtype, types.Integer | types.Float):
        raise errors.NumbaTypeError(f"{name} requires array of integer or float type, got {array.dtype}")


def _hinted_access(name: str, typing: Context, args: tuple[Type, ...]) -> Case:
    is_store = name in stubs.HINTED_STORES
    if len(args) != 2 + is_store:
        raise errors.NumbaTypeError(f"{name} takes an array, an index{' and a value' * is_store}")
    array, index = args[:2]
    _check_hinted(name, array, index)
    if is_store and not getattr(array, "mutable", True):
        raise errors.NumbaTypeError(f"{name} cannot modify a read-only array")
    if is_store and typing.can_convert(args[2], array.dtype) is None:
        raise errors.NumbaTypeError(f"{name} cannot store {args[2]} in an array of {array.dtype}")
    typed = types.none(array, index, array.dtype) if is_store else array.dtype(array, index)

    def lower(context: Context, builder: Builder, values: Sequence[Value]) -> Value:
        result = context.get_function(operator.setitem if is_store else operator.getitem, typed)(
            builder, values
        )
        return context.get_dummy_value() if is_store else result

    return Case(typed, lower)


def register() -> None:
    for name in stubs.HINTED_LOADS + stubs.HINTED_STORES:
        add_rule(stubs.function(name), functools.partial(_hinted_access, name))
