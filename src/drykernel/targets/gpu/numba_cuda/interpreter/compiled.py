"""Scalar functions and conversions, compiled when first needed, with the compiler's own typing and lowering.

Arguments and results pass through one buffer that has a field for each number in them.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from drykernel.targets.gpu.numba_cuda.interpreter import bridge
from drykernel.targets.gpu.numba_cuda.interpreter.values import Type, Vector, normalized
from drykernel.targets.gpu.numba_cuda.library.types import VectorType, as_dtype

Scalar = Callable[..., Any]
_NUMBERS = (types.Number, types.Boolean, types.NPDatetime, types.NPTimedelta)
_WITHOUT_DATA = (types.Callable, types.DTypeSpec, types.NoneType, types.StringLiteral, types.Omitted)


class NotScalarError(Exception):
    """The argument says what cannot pass to or from compiled code."""


def is_scalar(kind: Type) -> bool:
    """Whether values of this type can pass to and from compiled code."""
    if isinstance(kind, types.BaseTuple):
        return all(map(is_scalar, kind))
    return isinstance(kind, (*_NUMBERS, *_WITHOUT_DATA, types.EnumMember, VectorType))


@functools.cache
def compiled_function(function: object, argtypes: tuple[Type, ...], signature: Any) -> Scalar:
    """`function` is an operator, or the type of what is called."""

    def emit(context: Any, builder: Any, values: list[Any]) -> Any:
        wanted = signature.args
        if len(wanted) == 1 and isinstance(wanted[0], types.StarArgTuple | types.StarArgUniTuple):
            parts = [context.cast(builder, *each) for each in zip(values, argtypes, wanted[0], strict=True)]
            values = [context.make_tuple(builder, wanted[0], parts)]
        else:
            values = [context.cast(builder, *each) for each in zip(values, argtypes, wanted, strict=False)]
            values += [context.get_constant_null(omitted) for omitted in wanted[len(values) :]]
        return context.get_function(function, signature)(builder, values)

    return _compile(argtypes, signature.return_type, emit)


@functools.cache
def compiled_cast(source: Type, target: Type) -> Scalar:
    return _compile(
        (source,), target, lambda context, builder, values: context.cast(builder, *values, source, target)
    )


def _compile(argtypes: Sequence[Type], result: Type, emit: Callable[[Any, Any, list[Any]], Any]) -> Scalar:
    for kind in (*argtypes, result):
        if not is_scalar(kind):
            raise NotScalarError(f"values of type {kind}")
    inputs = [leaf for kind in argtypes for leaf in _leaves(kind)]
    outputs = list(_leaves(result))
    fields = [(f"f{number}", as_dtype(leaf)) for number, leaf in enumerate(inputs + outputs)]
    buffer = np.zeros(1, np.dtype(fields, align=True))
    cells = [buffer[name] for name, _ in fields]
    input_cells, output_cells = cells[: len(inputs)], cells[len(inputs) :]

    def build(context: Any, builder: Any) -> None:
        addresses = (ir.IntType(64)(cell.ctypes.data) for cell in cells)

        def pointer(leaf: Type) -> Any:
            return builder.inttoptr(next(addresses), context.get_data_type(leaf).as_pointer())

        def load(kind: Type) -> Any:
            if isinstance(kind, types.EnumMember):
                return load(kind.dtype)
            if isinstance(kind, _WITHOUT_DATA):
                return context.get_constant_null(kind)
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [load(part) for part in kind])
            if isinstance(kind, VectorType):
                return cgutils.pack_struct(builder, [load(part) for part in _leaves(kind)])
            (leaf,) = _leaves(kind)
            return context.data_model_manager[leaf].from_data(builder, builder.load(pointer(leaf)))

        def store(kind: Type, value: Any) -> None:
            kind = kind.dtype if isinstance(kind, types.EnumMember) else kind
            if isinstance(kind, types.BaseTuple | VectorType):
                for position, part in enumerate(kind if isinstance(kind, types.BaseTuple) else _leaves(kind)):
                    store(part, builder.extract_value(value, position))
                return
            for leaf in _leaves(kind):
                builder.store(context.data_model_manager[leaf].as_data(builder, value), pointer(leaf))

        store(result, emit(context, builder, [load(kind) for kind in argtypes]))

    run = bridge.native_procedure(build)

    def call(*arguments: Any) -> Any:
        for cell, number in zip(input_cells, _numbers(arguments), strict=True):
            cell[0] = number
        run()
        return _assembled(result, (normalized(cell[0]) for cell in output_cells))

    return call


def _leaves(kind: Type) -> Iterator[Type]:
    if isinstance(kind, types.BaseTuple):
        for part in kind:
            yield from _leaves(part)
    elif isinstance(kind, VectorType):
        yield from [kind.base_type] * kind.num_elements
    elif isinstance(kind, types.EnumMember):
        yield from _leaves(kind.dtype)
    elif not isinstance(kind, _WITHOUT_DATA):
        yield types.unliteral(kind)


def _numbers(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, enum.Enum):
            yield from _numbers([value.value])
        elif isinstance(value, int | float | complex | np.generic):
            yield value
        elif isinstance(value, tuple | Vector):
            yield from _numbers(value.elements if isinstance(value, Vector) else value)


def _assembled(kind: Type, numbers: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        return tuple.__new__(
            getattr(kind, "instance_class", tuple), [_assembled(part, numbers) for part in kind]
        )
    if isinstance(kind, VectorType):
        return Vector(kind, tuple(next(numbers) for _ in range(kind.num_elements)))
    if isinstance(kind, types.EnumMember):
        return kind.instance_class(_assembled(kind.dtype, numbers))
    return None if isinstance(kind, _WITHOUT_DATA) else next(numbers)
