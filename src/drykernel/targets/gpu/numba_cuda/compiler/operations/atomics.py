"""`cuda.atomic`. The machine makes the update, at device scope."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import errors, types

from drykernel.targets.gpu.abi import SCALAR_CODES, AtomicOp, Scope
from drykernel.targets.gpu.numba_cuda.compiler import accesses, hooks, taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I64
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import (
    INTEGERS,
    NUMBERS,
    Typed,
    implement,
    operation,
)


def _atomic(
    op: AtomicOp, context: Any, builder: ir.IRBuilder, array_type: types.Array, parts: Any
) -> ir.Value:
    array, index_type, index, expected, operand = parts
    frame = frame_of(builder)
    subscripts = accesses.split_index(builder, index_type, index)
    address, _, _ = accesses.locate(context, builder, array_type, array, subscripts, is_write=True)
    operand_taint = taint.worst(builder, [frame.taint_of(builder, value) for value in (operand, expected)])
    bits = [hooks.to_bits(builder, value) for value in (operand, expected)]
    scalar = SCALAR_CODES[array_type.dtype.name]
    old = hooks.call(
        builder,
        "dk_atomic",
        [frame.site(builder), address, op, scalar, *bits, Scope.DEVICE, taint.as_value(operand_taint)],
    )
    old_taint = hooks.read_thread(builder, hooks.RESULT_TAINT)
    return frame.set_taints(hooks.from_bits(builder, old, operand.type), [old_taint])


def _atomic_index(name: str, array: types.Type, index: types.Type, supported: tuple[Any, ...]) -> types.Type:
    """Check an atomic's target, and return the type that its index is converted to."""
    if not isinstance(array, types.Array):
        raise errors.TypingError(f"the first argument of cuda.atomic.{name}() must be an array, not {array}")
    if array.dtype not in supported:
        names = ", ".join(map(str, supported))
        raise errors.TypingError(f"cuda.atomic.{name}() takes arrays of {names}, not of {array.dtype}")
    if not array.mutable:
        raise errors.TypingError(f"cuda.atomic.{name}() cannot modify a read-only array")
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if len(parts) != array.ndim:
        raise errors.TypingError(
            f"cuda.atomic.{name}(): indexing {array.ndim}-D array with {len(parts)}-D index"
        )
    # The device's compiler converts any number that is the only index, even a float.
    return types.UniTuple(types.intp, len(parts)) if isinstance(index, types.BaseTuple) else types.intp


def _define_atomic(name: str, op: AtomicOp, supported: tuple[Any, ...]) -> None:
    def typer(typing_context: Any, ary: Any, idx: types.Type, val: types.Type) -> Typed:
        index_type = _atomic_index(name, ary, idx, supported)
        if typing_context.can_convert(val, ary.dtype) is None:
            return None

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            return _atomic(op, context, builder, ary, (args[0], index_type, args[1], I64(0), args[2]))

        return ary.dtype(ary, index_type, ary.dtype), generate

    implement(f"atomic.{name}", typer)


for _name, _op, _supported in (
    ("add", AtomicOp.ADD, NUMBERS),
    ("sub", AtomicOp.SUB, NUMBERS),
    ("max", AtomicOp.MAX, NUMBERS),
    ("min", AtomicOp.MIN, NUMBERS),
    ("nanmax", AtomicOp.NAN_MAX, NUMBERS),
    ("nanmin", AtomicOp.NAN_MIN, NUMBERS),
    ("and_", AtomicOp.AND, INTEGERS),
    ("or_", AtomicOp.OR, INTEGERS),
    ("xor", AtomicOp.XOR, INTEGERS),
    ("exch", AtomicOp.EXCHANGE, INTEGERS),
    ("inc", AtomicOp.INC, (types.uint32, types.uint64)),
    ("dec", AtomicOp.DEC, (types.uint32, types.uint64)),
):
    _define_atomic(_name, _op, _supported)


@operation("atomic.cas")
def _cas(typing_context: Any, ary: Any, idx: types.Type, old: types.Type, val: types.Type) -> Typed:
    index_type = _atomic_index("cas", ary, idx, INTEGERS)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _atomic(AtomicOp.COMPARE_EXCHANGE, context, builder, ary, (args[0], index_type, *args[1:]))

    return ary.dtype(ary, index_type, ary.dtype, ary.dtype), generate


@operation("atomic.compare_and_swap")
def _compare_and_swap(typing_context: Any, ary: Any, old: types.Type, val: types.Type) -> Typed:
    _atomic_index("compare_and_swap", ary, types.intp, INTEGERS)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _atomic(
            AtomicOp.COMPARE_EXCHANGE, context, builder, ary, (args[0], types.intp, I64(0), *args[1:])
        )

    return ary.dtype(ary, ary.dtype, ary.dtype), generate
