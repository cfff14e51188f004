"""Operators and conversions with a device's types. Only the plainest cases are computed in Python."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from drykernel.targets.gpu.numba_cuda.interpreter import bridge
from drykernel.targets.gpu.numba_cuda.interpreter.compiled import Scalar, compiled_cast, compiled_function
from drykernel.targets.gpu.numba_cuda.interpreter.values import (
    Type,
    Undefined,
    computed,
    like_tuple,
    split,
    type_key,
    type_of,
)
from drykernel.targets.gpu.numba_cuda.library import stubs

Operator = Callable[..., Any]

_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
_RING = (operator.add, operator.sub, operator.mul)
_BITWISE = (operator.and_, operator.or_, operator.xor)
DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_implementations: dict[tuple[object, ...], Scalar] = {}


def cast(value: Any, target: Type) -> Any:
    """Convert as a store or an assignment does. It counts as a copy of an undefined value."""
    if type(value) is Undefined:
        return Undefined(cast(value.value, target), value.taint)
    if isinstance(target, types.Optional):
        return None if value is None else cast(value, target.type)
    if isinstance(target, types.BaseTuple) and isinstance(value, tuple):
        return like_tuple(value, map(cast, value, target))
    if not isinstance(target, types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta):
        return value
    source = type_of(value)
    return value if source is target else _converter(source, target)(value)


@functools.cache
def _converter(source: Type, target: Type) -> Scalar:
    target = types.unliteral(target)
    whole = isinstance(source, types.Integer | types.Boolean)
    if source == target:
        return lambda value: value
    if whole and isinstance(target, types.Integer):
        wrap = _wrapper(target)
        return lambda value: wrap(int(value))
    if whole or source in types.real_domain:
        if target == types.boolean:
            return bool
        if target == types.float64:
            return float
    if source == types.float64 and target == types.float32:
        return _to_float32
    return compiled_cast(source, target)


@functools.cache
def _wrapper(kind: Type) -> Scalar:
    """Takes an integer of any size to the type's range."""
    mask, offset = (1 << kind.bitwidth) - 1, kind.signed << (kind.bitwidth - 1)
    cls = int if kind == types.int64 else np.dtype(kind.name).type
    return lambda number: cls(((number + offset) & mask) - offset)


def _to_float32(number: float) -> np.float32:
    return np.float32(ctypes.c_float(number).value)  # NumPy alone would warn of an overflow.


def apply(operation: Operator, *operands: Any) -> Any:
    """An operator on scalars or tuples. `operation` may also be any function that the device has."""
    known = _implementations.get((operation, *map(type, operands)))
    if known is not None:
        return known(*operands)
    bare, taint = split(operands)
    key = (operation, *map(type_key, bare))
    if key not in _implementations:
        _implementations[key] = _implementation(operation, tuple(map(type_of, bare)))
    result = _implementations[key](*bare)
    return result if not taint or _is_absorbed(operation, operands, result) else computed(result, taint)


def _is_absorbed(operation: Operator, operands: tuple[Any, ...], result: Any) -> bool:
    """Nothing of an undefined value is left after an integer `* 0` or `& 0`, or a boolean `| True`."""
    defined = [each for each in operands if type(each) is not Undefined]
    if operation in (operator.mul, operator.and_):
        return isinstance(result, int | np.integer) and defined == [0]
    return operation is operator.or_ and type(result) is bool and defined == [True]


def _implementation(operation: Operator, argtypes: tuple[Type, ...]) -> Scalar:
    function, signature = bridge.resolve(operation, argtypes)
    compiled = functools.partial(compiled_function, function, argtypes, signature)
    result, parameters = signature.return_type, signature.args
    if operation not in (*_COMPARISONS, *_RING, *_BITWISE, *DIVISIONS):
        return compiled()
    is_whole = all(isinstance(kind, types.Integer) for kind in parameters)
    if is_whole and (operation not in DIVISIONS or set(parameters) == {result}):
        number: type = int
        finish = bool if operation in _COMPARISONS else _wrapper(result)
    elif len(set(parameters)) == 1 and parameters[0] in types.real_domain and operation not in DIVISIONS[1:]:
        # Rounding the exact float64 result again gives the right float32 one.
        number = float
        finish = bool if operation in _COMPARISONS else float if result == types.float64 else _to_float32
    else:
        return compiled()
    first, second = (_reader(*pair, number) for pair in zip(argtypes, parameters, strict=True))
    if operation not in DIVISIONS:
        return lambda x, y: finish(operation(first(x), second(y)))
    # A device has its own answers for a zero divisor, and for the one quotient that overflows.
    return lambda x, y: compiled()(x, y) if second(y) in (0, -1) else finish(operation(first(x), second(y)))


def _reader(source: Type, parameter: Type, number: type) -> Scalar:
    """Converts an operand to the parameter's type, and gives it as a Python number."""
    if source == parameter or (parameter == types.float64 and source in types.real_domain):
        return number
    if parameter == types.int64 and source in types.integer_domain and source != types.uint64:
        return number
    convert = _converter(source, parameter)
    return lambda value: number(convert(value))


class Product(NamedTuple):
    """A product that a sum or a difference may be fused with, as the compiler would."""

    value: Any
    x: Any
    y: Any


def fused(operation: Operator, left: Any, right: Any) -> Any:
    """`left + right` or `left - right`, where either may be a `Product`."""
    x, y = (each.value if type(each) is Product else each for each in (left, right))
    plain = apply(operation, x, y)
    kind = type_of(plain)
    if kind in types.real_domain:
        for product, addend in ((left, y), (right, x)):
            if type(product) is Product and type_of(product.value) is kind:
                factor, other, addend = (cast(each, kind) for each in (product.x, product.y, addend))
                if operation is operator.sub and product is left:
                    addend = apply(operator.neg, addend)
                elif operation is operator.sub:
                    factor = apply(operator.neg, factor)
                return apply(stubs.function("fma"), factor, other, addend)
    return plain
