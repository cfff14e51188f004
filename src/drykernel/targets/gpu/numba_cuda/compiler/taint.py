"""The undefinedness of values, as `dk::Taint` defines it.

A value has one taint per number in it, so that a tuple's defined items stay defined. Arrays, records and
types that we do not know have none: where we cannot be exact, a use of an undefined value is missed,
never invented.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from llvmlite import ir
from numba.core import types

from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32

Taint: TypeAlias = ir.Value | None
"""None is a taint that is known to be 0 at compile time."""
Taints = list[Taint]

_SCALARS = (types.Number, types.Boolean, types.NPDatetime, types.NPTimedelta, types.EnumMember)


def count(numba_type: types.Type) -> int:
    """How many taints a value of this type has."""
    if isinstance(numba_type, types.BaseTuple):
        return sum(count(item) for item in numba_type)
    if isinstance(numba_type, types.Pair):
        return count(numba_type.first_type)
    if isinstance(numba_type, types.Optional):
        return count(numba_type.type)
    return int(isinstance(numba_type, _SCALARS))


def clean(numba_type: types.Type) -> Taints:
    return [None] * count(numba_type)


def fitted(taints: Taints, numba_type: types.Type) -> Taints:
    """The taints of a value after its conversion to `numba_type`."""
    return taints if len(taints) == count(numba_type) else clean(numba_type)


def of_items(taints: Taints, tuple_type: types.BaseTuple) -> list[Taints]:
    rest = iter(fitted(taints, tuple_type))
    return [[next(rest) for _ in range(count(item))] for item in tuple_type]


def as_value(taint: Taint) -> ir.Value:
    return I32(0) if taint is None else taint


def worst(builder: ir.IRBuilder, taints: Iterable[Taint]) -> Taint:
    result = None
    for taint in taints:
        if result is None:
            result = taint
        elif taint is not None:
            result = builder.select(builder.icmp_unsigned(">", taint, result), taint, result)
    return result


def computed(builder: ir.IRBuilder, operands: Iterable[Taint]) -> Taint:
    taint = worst(builder, operands)
    if taint is None:
        return None
    return builder.or_(taint, builder.zext(builder.icmp_unsigned("!=", taint, I32(0)), I32))


def chosen(builder: ir.IRBuilder, condition: ir.Value, if_true: Taint, if_false: Taint) -> Taint:
    if if_true is None and if_false is None:
        return None
    return builder.select(condition, as_value(if_true), as_value(if_false))
