"""`numba.cuda.libdevice`. Results that C returns through pointers come back in a tuple.

Integer functions, conversions and the rounding-mode variants are exact. The `fast_` functions are as
accurate as their plain twins, which on a device they are not. As in numba-cuda, unsigned operands and
results are typed as signed integers of the same width.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

from llvmlite import ir
from numba.core import cgutils, types

from drykernel.targets.gpu.numba_cuda.library import emit, floats, rounding, special
from drykernel.targets.gpu.numba_cuda.library.emit import F32, F64, I32, I64, Builder, Emit, Value
from drykernel.targets.gpu.numba_cuda.library.rules import Case, Context, Type, case, compiled_case, define

Entries = Iterator[tuple[str, Case]]
i16, i32, i64, f32, f64 = types.int16, types.int32, types.int64, types.float32, types.float64
_IR_TYPES = {i32: I32, i64: I64, f32: F32, f64: F64}
_FAST = ("cosf", "exp10f", "expf", "log10f", "log2f", "logf", "powf", "sincosf", "sinf", "tanf")


def _chain(first: Emit, *others: Emit) -> Emit:
    return lambda b, *args: functools.reduce(lambda value, step: step(b, value), others, first(b, *args))


def _as_int32(builder: Builder, x: Value) -> Value:
    return emit.resize(builder, x, I32)


def _in_python(real: Type, body: Callable[..., object], num_results: int = 1) -> Case:
    """A float64 function of `special`, for either type."""
    result, wide_result = (types.UniTuple(each, 2) if num_results == 2 else each for each in (real, f64))
    wide = compiled_case(wide_result, [f64], body)

    def lower(context: Context, builder: Builder, args: Sequence[Value]) -> Value:
        value = wide.lower(context, builder, [emit.to_double(builder, args[0])])
        return context.cast(builder, value, wide_result, result)

    return Case(result(real), lower)


def _bessel(name: str) -> Emit:
    """Only some C libraries have these for float32."""

    def in_double(builder: Builder, *args: Value) -> Value:
        value = emit.call(builder, name, F64, *(emit.to_double(builder, arg) for arg in args))
        return builder.fptrunc(value, args[-1].type)

    return in_double


def _sincos(builder: Builder, x: Value) -> Value:
    return cgutils.pack_array(builder, [floats.UNARY[name](builder, x) for name in ("sin", "cos")])


def _ilogb(builder: Builder, x: Value) -> Value:
    exponent = rounding.to_integer(builder, emit.libm("logb")(builder, x), 32, signed=True)
    return builder.select(emit.is_nan(builder, x), I32(-(2**31)), exponent)


def _sign_bit(builder: Builder, x: Value) -> Value:
    bits = builder.bitcast(x, I32 if x.type == F32 else I64)
    return builder.icmp_signed("<", bits, bits.type(0))


def _real_functions(real: Type) -> Entries:
    """By their float64 names."""
    unary = {
        **floats.UNARY,
        **{name: emit.libm(name) for name in ("cbrt", "logb")},
        **{name: emit.intrinsic(name) for name in ("nearbyint", "rint", "round")},
        **{name: _bessel(name) for name in ("j0", "j1", "y0", "y1")},
        "exp10": emit.exp10,
        "rcbrt": _chain(emit.libm("cbrt"), emit.reciprocal),
        "rsqrt": emit.rsqrt,
    }
    binary = {**floats.BINARY, "fdim": emit.libm("fdim"), "fmax": emit.fmax, "fmin": emit.fmin}
    for arity, table in enumerate((unary, binary, {"fma": emit.fma}), start=1):
        for name, operation in table.items():
            yield name, case(real, [real] * arity, operation)
    for name in ("cospi", "erfcinv", "erfcx", "erfinv", "normcdf", "normcdfinv", "sinpi"):
        yield name, _in_python(real, getattr(special, name))
    for name in ("jn", "yn"):
        yield name, case(real, [i32, real], _bessel(name))
    to_int64 = functools.partial(rounding.to_integer, bits=64, signed=True)
    yield "llrint", case(i64, [real], _chain(emit.intrinsic("rint"), to_int64))
    yield "llround", case(i64, [real], _chain(emit.intrinsic("round"), to_int64))
    yield "ilogb", case(i32, [real], _ilogb)
    yield "frexp", floats.frexp_case(real)
    yield "modf", floats.modf_case(real)
    yield "ldexp", floats.ldexp_case(real)
    yield "scalbn", floats.ldexp_case(real)
    yield "powi", case(real, [real, i32], floats.integer_power)
    yield "remquo", case(types.Tuple([real, i32]), [real] * 2, floats.with_output("remquo", I32))
    yield "sincos", case(types.UniTuple(real, 2), [real], _sincos)
    yield "sincospi", _in_python(real, special.sincospi, 2)


def _classifications() -> Entries:
    for single, double, test in (
        ("finitef", "isfinited", emit.is_finite),
        ("isinff", "isinfd", emit.is_inf),
        ("isnanf", "isnand", emit.is_nan),
        ("signbitf", "signbitd", _sign_bit),
    ):
        yield single, case(i32, [f32], _chain(test, _as_int32))
        yield double, case(i32, [f64], _chain(test, _as_int32))


def _integer_to_real(real: Type, signed: bool, mode: str) -> Emit:
    if real == f32:
        return _chain(functools.partial(rounding.integer_to_odd, signed=signed), _double_to_float(mode))
    add = rounding.in_mode("dadd", mode, F64, emit.instruction("fadd"))
    return lambda builder, x: add(builder, *rounding.integer_halves(builder, x, signed=signed))


def _double_to_float(mode: str) -> Emit:
    return rounding.in_mode("double2float", mode, F32, lambda builder, x: builder.fptrunc(x, F32))


def _with_rounding(mode: str) -> Entries:
    """Without the suffix that names the mode."""
    operations = {
        **{name: (2, emit.instruction(f"f{name}")) for name in ("add", "sub", "mul", "div")},
        "rcp": (1, emit.reciprocal),
        "sqrt": (1, emit.sqrt),
    }
    for real, c_name, fma_name in ((f32, "float", "fmaf"), (f64, "double", "fma")):
        named = {c_name[0] + name: entry for name, entry in operations.items()} | {fma_name: (3, emit.fma)}
        for name, (arity, operation) in named.items():
            yield name, case(real, [real] * arity, rounding.in_mode(name, mode, _IR_TYPES[real], operation))
        for name, integer in (("int", i32), ("uint", i32), ("ll", i64), ("ull", i64)):
            signed = not name.startswith("u")
            convert = functools.partial(rounding.to_integer, bits=integer.bitwidth, signed=signed, mode=mode)
            yield f"{c_name}2{name}", case(integer, [real], convert)
            yield f"{name}2{c_name}", case(real, [integer], _integer_to_real(real, signed, mode))
    yield "double2float", case(f32, [f64], _double_to_float(mode))


def _widened(signed: bool, operation: Emit) -> Emit:
    """`operation` at twice the width, truncated again."""

    def wide(builder: Builder, *args: Value) -> Value:
        target = ir.IntType(2 * args[0].type.width)
        value = operation(builder, *(emit.resize(builder, arg, target, signed=signed) for arg in args))
        return builder.trunc(value, args[0].type)

    return wide


def _high_product(builder: Builder, x: Value, y: Value) -> Value:
    return builder.lshr(builder.mul(x, y), x.type(x.type.width // 2))


def _average(round_up: int) -> Emit:
    return lambda b, x, y: b.ashr(b.add(b.add(x, y), x.type(round_up)), x.type(1))


def _absolute(builder: Builder, x: Value) -> Value:
    return emit.intrinsic("abs")(builder, x, emit.I1(0))


def _distance_plus(builder: Builder, x: Value, y: Value, z: Value) -> Value:
    return builder.add(_absolute(builder, builder.sub(x, y)), z)


def _multiply_24(signed: bool) -> Emit:
    return lambda b, *args: b.mul(
        *(emit.resize(b, b.trunc(arg, ir.IntType(24)), I32, signed=signed) for arg in args)
    )


def _join(builder: Builder, high: Value, low: Value) -> Value:
    return builder.or_(builder.shl(builder.zext(high, I64), I64(32)), builder.zext(low, I64))


def _permute_bytes(builder: Builder, x: Value, y: Value, selectors: Value) -> Value:
    source, result = _join(builder, y, x), I32(0)
    for position in range(4):
        chosen = builder.and_(builder.lshr(selectors, I32(4 * position)), I32(7))
        shifted = builder.lshr(source, builder.zext(builder.mul(chosen, I32(8)), I64))
        byte = builder.and_(_as_int32(builder, shifted), I32(0xFF))
        result = builder.or_(result, builder.shl(byte, I32(8 * position)))
    return result


def _integer_functions() -> Entries:
    for integer, ll in ((i32, ""), (i64, "ll")):
        yield f"{ll}abs", case(integer, [integer], _absolute)
        yield f"brev{ll}", case(integer, [integer], emit.intrinsic("bitreverse"))
        yield f"clz{ll}", case(i32, [integer], _chain(emit.leading_zeros, _as_int32))
        yield f"ffs{ll}", case(i32, [integer], emit.first_set)
        yield f"popc{ll}", case(i32, [integer], _chain(emit.intrinsic("ctpop"), _as_int32))
    for signed, u in ((True, ""), (False, "u")):
        for name in ("min", "max"):
            yield f"{u}{name}", case(i32, [i32] * 2, emit.intrinsic((u or "s") + name))
            yield f"{u}ll{name}", case(i64, [i64] * 2, emit.intrinsic((u or "s") + name))
        yield f"{u}hadd", case(i32, [i32] * 2, _widened(signed, _average(0)))
        yield f"{u}rhadd", case(i32, [i32] * 2, _widened(signed, _average(1)))
        yield f"{u}mul24", case(i32, [i32] * 2, _multiply_24(signed))
        yield f"{u}mulhi", case(i32, [i32] * 2, _widened(signed, _high_product))
        yield f"{u}mul64hi", case(i64, [i64] * 2, _widened(signed, _high_product))
        yield f"{u}sad", case(i32, [i32] * 3, _widened(signed, _distance_plus))
    yield "byte_perm", case(i32, [i32] * 3, _permute_bytes)


def _bits_as(target: Type) -> Emit:
    return lambda builder, x: builder.bitcast(x, _IR_TYPES[target])


def _others() -> Entries:
    yield "float_as_int", case(i32, [f32], _bits_as(i32))
    yield "int_as_float", case(f32, [i32], _bits_as(f32))
    yield "double_as_longlong", case(i64, [f64], _bits_as(i64))
    yield "longlong_as_double", case(f64, [i64], _bits_as(f64))
    yield "double2loint", case(i32, [f64], _chain(_bits_as(i64), _as_int32))
    yield "double2hiint", case(i32, [f64], _chain(_bits_as(i64), lambda b, x: b.lshr(x, I64(32)), _as_int32))
    yield "hiloint2double", case(f64, [i32] * 2, _chain(_join, _bits_as(f64)))
    yield "float2half_rn", case(i16, [f32], rounding.FLOAT16.from_float)
    yield "half2float", case(f32, [i16], rounding.FLOAT16.to_float32)
    yield "frsqrt_rn", case(f32, [f32], _chain(emit.to_double, emit.rsqrt, _double_to_float("rn")))
    yield "saturatef", case(f32, [f32], emit.saturate)
    yield "fast_fdividef", case(f32, [f32] * 2, emit.instruction("fdiv"))


def _all_functions() -> dict[str, Case]:
    table = dict((*_real_functions(f64), *_classifications(), *_integer_functions(), *_others()))
    table.update((f"{name}f", entry) for name, entry in _real_functions(f32))
    table.update({f"fast_{name}": table[name] for name in _FAST})
    for mode in rounding.MODES:
        table.update((f"{name}_{mode}", entry) for name, entry in _with_rounding(mode))
        # libdevice lacks these: the first is `dadd` of a negation, the others are exact.
        del table[f"dsub_{mode}"]
        if mode != "rn":
            del table[f"int2double_{mode}"], table[f"uint2double_{mode}"]
    return table


# `abs`, `max`, `min`, `pow` and `round` hide Python's from here on.
_NAMES = {name: define(f"libdevice.{name}", entry) for name, entry in _all_functions().items()}
globals().update(_NAMES)
__all__ = sorted(_NAMES)
