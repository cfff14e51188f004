"""Operators, `math` functions and CUDA's `h...` functions for float16 and bfloat16.

Every operation is rounded once, to nearest even. A device approximates `hexp`, `hsin` and their like, and
may fuse `a * b + c`, so it can differ in the last bit.
"""

from __future__ import annotations

import functools
import math
import operator

from numba.core import types
from numba.core.typeconv import Conversion

from drykernel.targets.gpu.numba_cuda.library import emit, floats
from drykernel.targets.gpu.numba_cuda.library.casts import HALF_FORMATS
from drykernel.targets.gpu.numba_cuda.library.emit import I16, I32, Builder, Emit, Value
from drykernel.targets.gpu.numba_cuda.library.rounding import MODES, sum_to_odd, to_integer
from drykernel.targets.gpu.numba_cuda.library.rules import Case, Context, Type, add_rule, case, exactly

C_INTEGERS = {
    "short": types.int16,
    "ushort": types.uint16,
    "int": types.int32,
    "uint": types.uint32,
    "ll": types.int64,
    "ull": types.uint64,
}
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_MATH = ("ceil", "cos", "exp", "exp2", "floor", "log", "log10", "log2", "sin", "sqrt", "tanh", "trunc")
_UNARY = {
    **{name: floats.UNARY[name] for name in _MATH},
    "exp10": emit.exp10,
    "rcp": emit.reciprocal,
    "rint": emit.intrinsic("rint"),
    "rsqrt": emit.rsqrt,
    "tanh_approx": floats.UNARY["tanh"],
}


def _in_double(half: Type, arity: int, operation: Emit, result: Type | None = None) -> Case:
    """`operation` on float64 values, rounded back unless it has a `result` type of its own."""
    layout = HALF_FORMATS[half]

    def widened(builder: Builder, *args: Value) -> Value:
        value = operation(builder, *(layout.to_float64(builder, arg) for arg in args))
        return layout.from_float(builder, value) if result is None else value

    return case(result or half, [half] * arity, widened)


def _fma(builder: Builder, x: Value, y: Value, z: Value) -> Value:
    return sum_to_odd(builder, builder.fmul(x, y), z)


def _then(first: Emit, second: Emit) -> Emit:
    return lambda builder, *args: second(builder, first(builder, *args))


def _relu(builder: Builder, x: Value) -> Value:
    return emit.intrinsic("maximum")(builder, x, x.type(0.0))


def _compare(symbol: str, *, if_nan: bool) -> Emit:
    return lambda builder, x, y: (builder.fcmp_unordered if if_nan else builder.fcmp_ordered)(symbol, x, y)


def _signed_infinity(builder: Builder, x: Value) -> Value:
    sign = builder.select(builder.fcmp_ordered("<", x, x.type(0.0)), I32(-1), I32(1))
    return builder.select(emit.is_inf(builder, x), sign, I32(0))


def _same_bits(builder: Builder, x: Value) -> Value:
    return x


@functools.cache
def functions(half: Type) -> dict[str, Case]:
    """Arithmetic and comparisons by their C names without underscores, such as `hadd_sat`."""
    table = {f"h{name}": _in_double(half, 1, operation) for name, operation in _UNARY.items()}
    for name, instruction in _ARITHMETIC.items():
        operation = emit.instruction(instruction)
        table[f"h{name}"] = _in_double(half, 2, operation)
        if name != "div":
            table[f"h{name}_rn"] = table[f"h{name}"]
            table[f"h{name}_sat"] = _in_double(half, 2, _then(operation, emit.saturate))
    for name, symbol in _COMPARISONS.items():
        table[f"h{name}"] = _in_double(half, 2, _compare(symbol, if_nan=False), types.boolean)
        table[f"h{name}u"] = _in_double(half, 2, _compare(symbol, if_nan=True), types.boolean)
    return table | {
        "habs": case(half, [half], lambda builder, x: builder.and_(x, I16(0x7FFF))),
        "hneg": case(half, [half], lambda builder, x: builder.xor(x, I16(0x8000))),
        "hfma": _in_double(half, 3, _fma),
        "hfma_sat": _in_double(half, 3, _then(_fma, emit.saturate)),
        "hfma_relu": _in_double(half, 3, _then(_fma, _relu)),
        "hmin": _in_double(half, 2, emit.fmin),
        "hmax": _in_double(half, 2, emit.fmax),
        "hmin_nan": _in_double(half, 2, emit.intrinsic("minimum")),
        "hmax_nan": _in_double(half, 2, emit.intrinsic("maximum")),
        "hisnan": _in_double(half, 1, emit.is_nan, types.boolean),
        "hisinf": _in_double(half, 1, _signed_infinity, types.int32),
    }


def conversions(half: Type, c_name: str) -> dict[str, Case]:
    """Conversions by their C names without underscores, such as `half2int_rz` for `c_name` "half"."""
    layout = HALF_FORMATS[half]

    def as_integer(integer: Type, mode: str) -> Case:
        convert = functools.partial(to_integer, bits=integer.bitwidth, signed=integer.signed, mode=mode)
        return case(integer, [half], _then(layout.to_float32, convert))

    table = {
        f"double2{c_name}": case(half, [types.float64], layout.from_float),
        f"float2{c_name}": case(half, [types.float32], layout.from_float),
        f"{c_name}2float": case(types.float32, [half], layout.to_float32),
        f"{c_name}2char_rz": as_integer(types.int8, "rz"),
        f"{c_name}2uchar_rz": as_integer(types.uint8, "rz"),
    }
    for mode in MODES:
        narrow = functools.partial(layout.from_float, mode=mode)
        table[f"float2{c_name}_{mode}"] = case(half, [types.float32], narrow)
        for name, integer in C_INTEGERS.items():
            narrow = functools.partial(layout.from_integer, signed=integer.signed, mode=mode)
            table[f"{name}2{c_name}_{mode}"] = case(half, [integer], narrow)
            table[f"{c_name}2{name}_{mode}"] = as_integer(integer, mode)
    for name in ("short", "ushort"):
        table[f"{name}_as_{c_name}"] = case(half, [C_INTEGERS[name]], _same_bits)
        table[f"{c_name}_as_{name}"] = case(C_INTEGERS[name], [half], _same_bits)
    return table


def _binary_operator(half: Type, chosen: Case, typing: Context, args: tuple[Type, ...]) -> Case | None:
    """The result stays in 16 bits only if the other operand fits them."""
    if len(args) != 2 or half not in args:
        return None
    exact_enough = (Conversion.exact, Conversion.promote, Conversion.safe)
    return chosen if all(typing.can_convert(arg, half) in exact_enough for arg in args) else None


def _is_true(builder: Builder, x: Value) -> Value:
    return builder.icmp_unsigned("!=", builder.and_(x, I16(0x7FFF)), I16(0))


def register() -> None:
    binary = {"eq": "heq", "ne": "hneu", "lt": "hlt", "le": "hle", "gt": "hgt", "ge": "hge"}
    for name, c_name in (("add", "hadd"), ("sub", "hsub"), ("mul", "hmul"), ("truediv", "hdiv")):
        binary[name] = binary[f"i{name}"] = c_name
    for half in HALF_FORMATS:
        table = functions(half)
        for name, c_name in binary.items():
            add_rule(getattr(operator, name), functools.partial(_binary_operator, half, table[c_name]))
        for name in _MATH:
            add_rule(getattr(math, name), exactly(table[f"h{name}"]))
        for absolute in (abs, operator.abs, math.fabs):
            add_rule(absolute, exactly(table["habs"]))
        for truth in (bool, operator.truth):
            add_rule(truth, exactly(case(types.boolean, [half], _is_true)))
        add_rule(operator.neg, exactly(table["hneg"]))
        add_rule(operator.pos, exactly(case(half, [half], _same_bits)))
    add_rule(float, exactly(case(types.float16, [types.float16], _same_bits)))
