"""Small pieces of LLVM IR that the rest of the library is built from.

An `Emit` takes a builder and values and returns a value. Most work on any width of their operands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

Builder = Any
Value = Any
IRType = Any
Emit = Callable[..., Value]

I1, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()


def call(builder: Builder, name: str, result: IRType, *args: Value) -> Value:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def instruction(name: str) -> Emit:
    return lambda builder, *args: getattr(builder, name)(*args)


def intrinsic(name: str) -> Emit:
    """`llvm.<name>`, for the type of the first operand."""
    return lambda builder, x, *rest: call(builder, f"llvm.{name}.{x.type.intrinsic_name}", x.type, x, *rest)


def libm(name: str) -> Emit:
    """The C99 function `name`, or `namef` for a first operand of float32."""
    return lambda builder, x, *rest: call(builder, name + "f" * (x.type == F32), x.type, x, *rest)


def outlined(builder: Builder, name: str, result: IRType, args: Sequence[Value], body: Emit) -> Value:
    """Call `body` as a function of its own, which is emitted once a module and never inlined."""
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"drykernel.{name}")
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline")
        inner = ir.IRBuilder(function.append_basic_block())
        inner.ret(body(inner, *function.args))
    return builder.call(function, args)


def to_double(builder: Builder, x: Value) -> Value:
    return builder.fpext(x, F64) if x.type == F32 else x


def resize(builder: Builder, x: Value, target: IRType, *, signed: bool = False) -> Value:
    if x.type.width > target.width:
        return builder.trunc(x, target)
    return builder.sext(x, target) if signed else builder.zext(x, target)


def is_nan(builder: Builder, x: Value) -> Value:
    return builder.fcmp_unordered("uno", x, x)


def is_inf(builder: Builder, x: Value) -> Value:
    return builder.fcmp_ordered("==", fabs(builder, x), x.type(float("inf")))


def is_finite(builder: Builder, x: Value) -> Value:
    return builder.fcmp_ordered("<", fabs(builder, x), x.type(float("inf")))


def reciprocal(builder: Builder, x: Value) -> Value:
    return builder.fdiv(x.type(1.0), x)


def rsqrt(builder: Builder, x: Value) -> Value:
    return reciprocal(builder, sqrt(builder, x))


def exp10(builder: Builder, x: Value) -> Value:
    return libm("pow")(builder, x.type(10.0), x)


def saturate(builder: Builder, x: Value) -> Value:
    """Clamp to [0, 1]; NaN gives 0."""
    positive = builder.select(builder.fcmp_ordered(">", x, x.type(0.0)), x, x.type(0.0))
    return fmin(builder, positive, x.type(1.0))


def _extremum(name: str) -> Emit:
    """The other operand if one is NaN, and -0 below +0."""

    def emit(builder: Builder, x: Value, y: Value) -> Value:
        first = builder.select(is_nan(builder, x), y, x)
        second = builder.select(is_nan(builder, y), x, y)
        return intrinsic(name)(builder, first, second)

    return emit


fabs, sqrt, fma = intrinsic("fabs"), intrinsic("sqrt"), intrinsic("fma")
fmin, fmax = _extremum("minimum"), _extremum("maximum")


def leading_zeros(builder: Builder, x: Value) -> Value:
    return builder.ctlz(x, I1(0))


def first_set(builder: Builder, x: Value) -> Value:
    """The 1-based position of the lowest set bit, or 0, in 32 bits."""
    position = builder.add(resize(builder, builder.cttz(x, I1(0)), I32), I32(1))
    return builder.select(builder.icmp_unsigned("==", x, x.type(0)), I32(0), position)
