"""Library functions that touch arrays: loads and stores with cache hints, and NumPy's ufuncs.

All go through ordinary indexing, so they are checked like it. A cache hint changes no value and orders
nothing. Numba's own ufunc loops would bypass the checks, so only their scalar part is used.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

import numpy as np
from numba.core import cgutils, errors, types
from numba.core.typing import npydecl, signature

from drykernel.targets.gpu.numba_cuda.compiler import taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.library import emit, stubs
from drykernel.targets.gpu.numba_cuda.library.emit import I64, Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rules import (
    Case,
    Context,
    Lowering,
    Signature,
    Type,
    add_lowering,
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


def _index(context: Context, builder: Builder, kind: Type, array: Value, position: Sequence[Value]) -> Value:
    """Numba compares no shapes here: an axis that is too short repeats its last element."""
    sizes = cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, array).shape, kind.ndim)
    trailing = [*[I64(0)] * kind.ndim, *position][len(position) :]
    pairs = zip(trailing, sizes, strict=True)
    indices = [emit.intrinsic("smin")(builder, at, builder.sub(size, I64(1))) for at, size in pairs]
    return context.make_tuple(builder, _index_type(kind), indices)


def _index_type(array: Type) -> Type:
    return types.UniTuple(types.int64, array.ndim) if array.ndim else types.Tuple(())


def _apply_ufunc(
    ufunc: np.ufunc, kinds: Sequence[Type], context: Context, builder: Builder, args: Sequence[Value]
) -> Value:
    """`args` are the inputs, then all outputs."""
    elements = [kind.dtype if isinstance(kind, types.Array) else kind for kind in kinds]
    scalar = context.typing_context.resolve_function_type(ufunc, elements[: ufunc.nin], {})
    operands = list(zip(kinds, args, strict=True))
    inputs, outputs = operands[: ufunc.nin], operands[ufunc.nin :]
    frame = frame_of(builder)

    def load(kind: Type, value: Value, position: Sequence[Value]) -> Value:
        if not isinstance(kind, types.Array):
            return value
        getitem = context.get_function(operator.getitem, signature(kind.dtype, kind, _index_type(kind)))
        return getitem(builder, [value, _index(context, builder, kind, value, position)])

    first_kind, first = outputs[0]
    shape = cgutils.unpack_tuple(builder, context.make_array(first_kind)(context, builder, first).shape)
    with cgutils.loop_nest(builder, shape, I64) as position:
        values = [load(kind, value, position) for kind, value in inputs]
        undefined = taint.computed(builder, [frame.taint_of(builder, value) for value in values])
        result = context.get_function(ufunc, scalar)(builder, values)
        if ufunc.nout == 1:
            results = [(scalar.return_type, result)]
        else:
            results = list(zip(scalar.return_type, cgutils.unpack_tuple(builder, result), strict=True))
        for (kind, array), (result_type, value) in zip(outputs, results, strict=True):
            value = frame.set_taints(context.cast(builder, value, result_type, kind.dtype), [undefined])
            setitem = context.get_function(operator.setitem, types.none(kind, _index_type(kind), kind.dtype))
            setitem(builder, [array, _index(context, builder, kind, array, position), value])
    arrays = [array for _, array in outputs]
    return first if ufunc.nout == 1 else context.make_tuple(builder, types.Tuple(kinds[ufunc.nin :]), arrays)


def _with_outputs(ufunc: np.ufunc, typed: Signature) -> Lowering | None:
    return functools.partial(_apply_ufunc, ufunc, typed.args) if len(typed.args) == ufunc.nargs else None


def _in_place(ufunc: np.ufunc, typed: Signature) -> Lowering | None:
    if not isinstance(typed.args[0], types.Array):
        return None
    kinds = (*typed.args, typed.args[0])
    return lambda context, builder, args: _apply_ufunc(ufunc, kinds, context, builder, (*args, args[0]))


def register() -> None:
    for name in stubs.HINTED_LOADS + stubs.HINTED_STORES:
        add_rule(stubs.function(name), functools.partial(_hinted_access, name))
    for ufunc in npydecl.supported_ufuncs:
        add_lowering(ufunc, functools.partial(_with_outputs, ufunc))
    for key, name in npydecl.NumpyRulesInplaceArrayOperator._op_map.items():
        add_lowering(key, functools.partial(_in_place, getattr(np, name)))
