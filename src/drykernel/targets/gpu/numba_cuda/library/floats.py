"""The `math` module as a device types it, computed with the C library.

Results of transcendental functions can differ from a device's in the last bits, and `fastmath` changes
nothing. `cmath` is Numba's own, on top of these.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from numba.core import cgutils, types

from drykernel.targets.gpu.numba_cuda.library import emit
from drykernel.targets.gpu.numba_cuda.library.emit import I32, Builder, Emit, IRType, Value
from drykernel.targets.gpu.numba_cuda.library.rules import Case, Type, add_rule, best_of, case

REALS = (types.float32, types.float64)

UNARY: dict[str, Emit] = {
    **{name: emit.intrinsic(name) for name in ("ceil", "fabs", "floor", "sqrt", "trunc")},
    **{name: emit.libm(name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: emit.libm(name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    **{name: emit.libm(name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p")},
    **{name: emit.libm(name) for name in ("erf", "erfc", "lgamma", "tgamma")},
}
BINARY: dict[str, Emit] = {
    "copysign": emit.intrinsic("copysign"),
    **{name: emit.libm(name) for name in ("atan2", "fmod", "hypot", "nextafter", "pow", "remainder")},
}
"""Both by their names in C."""


def with_output(name: str, output: IRType | None = None) -> Emit:
    """A C function that returns a second result through a pointer, by default of its operand's type."""

    def pair(builder: Builder, x: Value, *rest: Value) -> Value:
        slot = cgutils.alloca_once(builder, x.type if output is None else output)
        results = [emit.libm(name)(builder, x, *rest, slot), builder.load(slot)]
        return (cgutils.pack_array if output is None else cgutils.pack_struct)(builder, results)

    return pair


def integer_power(builder: Builder, x: Value, exponent: Value) -> Value:
    power = BINARY["pow"](builder, emit.to_double(builder, x), builder.sitofp(exponent, emit.F64))
    return builder.fptrunc(power, x.type)


def frexp_case(real: Type) -> Case:
    return case(types.Tuple([real, types.int32]), [real], with_output("frexp", I32))


def modf_case(real: Type) -> Case:
    return case(types.UniTuple(real, 2), [real], with_output("modf"))


def ldexp_case(real: Type) -> Case:
    return case(real, [real, types.int32], emit.libm("ldexp"))


def _real_cases(operation: Emit, arity: int, result: Type | None = None) -> list[Case]:
    return [case(result or real, [real] * arity, operation) for real in REALS]


def _integer_cases(operation: Emit, arity: int, result: Type = types.float64) -> list[Case]:
    def converted(conversion: str) -> Emit:
        return lambda b, *args: operation(b, *(getattr(b, conversion)(arg, emit.F64) for arg in args))

    return [
        case(result, [types.int64] * arity, converted("sitofp")),
        case(result, [types.uint64] * arity, converted("uitofp")),
    ]


def _scaled(factor: float) -> Emit:
    return lambda builder, x: builder.fmul(x, x.type(factor))


def register() -> None:
    def add(function: Callable[..., object], cases: list[Case]) -> None:
        add_rule(function, best_of(*cases))

    unary = {**UNARY, "degrees": _scaled(180 / math.pi), "radians": _scaled(math.pi / 180)}
    unary["gamma"] = unary.pop("tgamma")
    for name, operation in unary.items():
        add(getattr(math, name), _integer_cases(operation, 1) + _real_cases(operation, 1))
    for name, operation in BINARY.items():
        cases = _real_cases(operation, 2)
        if name in ("atan2", "hypot"):
            cases = _integer_cases(operation, 2) + cases
        elif name == "pow":
            cases += [case(real, [real, types.int32], integer_power) for real in REALS]
        add(getattr(math, name), cases)
    for test, operation in (
        (math.isnan, emit.is_nan),
        (math.isinf, emit.is_inf),
        (math.isfinite, emit.is_finite),
    ):
        add(test, _integer_cases(operation, 1, types.boolean) + _real_cases(operation, 1, types.boolean))
    add(math.frexp, [frexp_case(real) for real in REALS])
    add(math.ldexp, [ldexp_case(real) for real in REALS])
    add(math.modf, [modf_case(real) for real in reversed(REALS)])
