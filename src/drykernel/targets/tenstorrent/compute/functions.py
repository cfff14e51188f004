"""The SFPU's element-wise functions, by the names that kernels call.

This table is all there is to a function: its C++ declaration is generated from its row. A row gives
the exact function, rounded once to Dst. The device's approximations are not published, so its
results differ in the last bits, or more in its approximate modes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle.elementwise import BINARY, TERNARY, UNARY

Array = NDArray[Any]
FLOAT, INT32, UINT32, UINT16, BITS, BY_FORMAT = "float", "Int32", "UInt32", "UInt16", "bits", "by format"


@dataclass(frozen=True, slots=True)
class Function:
    """Called as `name(tile, scalars...)` in place, or as `name(tiles..., out, scalars...)`."""

    compute: Callable[..., Any]
    init: str
    tiles: int = 1
    scalars: int = 0
    type: str = FLOAT
    """How tiles and scalars are read. `BY_FORMAT` follows the call's template argument."""
    undefined: Callable[[list[Array], list[Array]], Array] | None = None
    """From the operands and their marks, for a function that does not look at every operand."""
    cuts: bool = False
    """The device stores the result with no rounding, which cuts it in a 16-bit Dst."""
    draws: bool = False
    """It takes a tile of uniform random numbers as its last argument."""
    declared: bool = True
    """False if the C++ function has a form of its own, and is written out in the headers."""


NEEDS_CONSTANTS = frozenset(
    f"{name}_tile_init"
    for name in (
        "exp",
        "recip",
        "sqrt",
        "rsqrt",
        "log",
        "log_with_base",
        "gelu",
        "tanh",
        "sigmoid",
        "div_binary",
    )
)
"""Inits that load the SFPU's constant registers, in at least one mode."""

NEAREST_EVEN = "<DstRoundingMode::NearestEven>"
"""Follows the name of a row that the template argument chooses."""

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_PLAIN = """
    abs acos acosh asin asinh atan atanh cbrt cos cosh erf erfc erfinv exp2 expm1 gelu gelu_derivative
    gelu_tanh hardmish hardsigmoid i0 isfinite isinf isnan isneginf isposinf log log1p mish negative relu
    rsqrt sign signbit silu sin sinh softsign sqrt square tan tanh tanh_derivative tanhshrink
"""


def _with_zero(function: Callable[..., Any]) -> Callable[[Array], Any]:
    return lambda x: function(x, 0)


def _logical_right_shift(x: Array, count: Array) -> Array:
    return np.asarray(x.astype(np.uint32) >> np.asarray(count).astype(np.uint32))


def _next_after(step: int) -> Callable[[Array, Array], Array]:
    def compute(x: Array, towards: Array) -> Array:
        words = np.abs(x).astype(np.float32).view(np.uint32)
        outwards = (x == 0) | ((towards > x) == (x > 0))
        moved = np.where(outwards, words + step, words - step).view(np.float32)
        result = np.where(x == towards, towards, np.copysign(moved, np.where(x == 0, towards, x)))
        return np.where(np.isnan(x + 0 * np.sign(towards)), np.nan, result)

    return compute


def _is_close(x: Array, y: Array, relative: float, absolute: float, nans_agree: float) -> Array:
    return np.asarray(np.isclose(x, y, relative, absolute, equal_nan=bool(nans_agree)))


def _chosen(values: list[Array], marks: list[Array]) -> Array:
    return np.asarray(marks[0] | np.where(values[0] != 0, marks[1], marks[2]))


def _unless_masked(values: list[Array], marks: list[Array]) -> Array:
    return np.asarray(marks[1] | (marks[0] & (values[1] != 0)))


def _float_rows() -> Iterator[tuple[str, Function]]:
    def named(name: str, compute: Callable[..., Any], **more: Any) -> tuple[str, Function]:
        return f"{name}_tile", Function(compute, more.pop("init", f"{name}_tile_init"), **more)

    for name in _PLAIN.split():
        yield named(name, UNARY[name])
    for name in ("floor", "ceil", "trunc", "frac"):
        yield named(name, UNARY[name], init="rounding_op_tile_init")
    yield named("recip", UNARY["reciprocal"])
    yield named("identity", UNARY["identity"], type=BITS)
    yield named("logical_not", UNARY["logical_not"], type=BY_FORMAT)
    yield named("logical_not_unary", UNARY["logical_not"])
    for name in ("elu", "heaviside", "leaky_relu", "softshrink", "hardshrink", "power", "rsub"):
        yield named(name, BINARY[name], scalars=1)
    yield named("prelu", BINARY["leaky_relu"], scalars=1)
    yield named("rpow", lambda x, base: np.power(base, x), scalars=1)
    yield named("log_with_base", lambda x, scale: np.log(x) * scale, scalars=1)
    yield named("relu_max", lambda x, limit: np.maximum(np.minimum(x, limit), 0), scalars=1)
    yield named("relu_min", BINARY["max"], scalars=1)
    yield named("celu", lambda x, alpha, _: BINARY["celu"](x, alpha), scalars=2)
    yield named("softcap", lambda x, cap, _: BINARY["softcap"](x, cap), scalars=2)
    yield named("softplus", lambda x, beta, _, limit: TERNARY["softplus"](x, beta, limit), scalars=3)
    yield named("hardtanh", TERNARY["clamp"], scalars=2)
    for name in ("clamp", "threshold", "selu"):
        yield named(name, TERNARY[name], scalars=2)
    for name in ("add", "sub", "mul", "rsub"):
        yield named(
            f"{name}_unary", BINARY[name], scalars=1, init="binop_with_scalar_tile_init", cuts=name != "rsub"
        )
    # The caller passes the reciprocal of the divisor.
    yield named("div_unary", BINARY["mul"], scalars=1, init="binop_with_scalar_tile_init", cuts=True)
    for name in (*_COMPARISONS, "max", "min"):
        yield named(f"unary_{name}", BINARY[name], scalars=1)
    for name in _COMPARISONS:
        yield named(f"{name}z", _with_zero(BINARY[name]))
    arithmetic = (
        "add",
        "sub",
        "rsub",
        "mul",
        "div",
        "power",
        "atan2",
        "xlogy",
        "logaddexp",
        "logaddexp2",
        "fmod",
        "remainder",
    )
    for name in (*arithmetic, *_COMPARISONS):
        yield named(f"{name}_binary", BINARY[name], tiles=2, cuts=name in ("add", "sub", "rsub"))
    for name in ("add", "sub", "rsub"):
        call = f"{name}_binary_tile"
        yield call + NEAREST_EVEN, Function(BINARY[name], f"{call}_init", tiles=2, declared=False)
    for name in ("max", "min"):
        yield named(f"binary_{name}", BINARY[name], tiles=2)
    yield named("nextafter_binary", _next_after(1), tiles=2)
    yield named("nextafter_bf16_binary", _next_after(1 << 16), tiles=2)
    yield named(
        "isclose_binary",
        _is_close,
        tiles=2,
        scalars=3,
        declared=False,
    )
    yield named("logsigmoid", lambda x, _: UNARY["logsigmoid"](x), tiles=2)
    yield named("where", TERNARY["where"], tiles=3, type=BY_FORMAT, undefined=_chosen)
    yield named("lerp", TERNARY["lerp"], tiles=3)
    yield named("mac", TERNARY["multiply_add"], tiles=3)
    yield named("addcmul", lambda x, y, z, scale: x + scale * y * z, tiles=3, scalars=1, type=BY_FORMAT)
    yield named("addcdiv", lambda x, y, z, scale: x + scale * y / z, tiles=3, scalars=1)
    yield named("snake_beta", lambda x, alpha, beta: x + np.sin(alpha * x) ** 2 / beta, tiles=3)

    yield named("exp", lambda x, scale: np.exp(x * scale), scalars=1, declared=False)
    yield named("sigmoid", UNARY["sigmoid"], declared=False)
    yield named("power_iterative", BINARY["power"], scalars=1, declared=False)
    yield named("fmod", BINARY["fmod"], scalars=1, declared=False)
    yield named("remainder", BINARY["remainder"], scalars=1, declared=False)
    yield named(
        "round",
        lambda x, places: np.round(x, int(places)),
        scalars=1,
        init="rounding_op_tile_init",
        declared=False,
    )
    for name, rounding in (("rdiv", "identity"), ("rdiv_trunc", "trunc"), ("rdiv_floor", "floor")):
        yield named(
            name,
            lambda x, y, then=UNARY[rounding]: then(y / x),
            scalars=1,
            init="rdiv_tile_init",
            declared=False,
        )
    masks = {"tiles": 2, "init": "mask_tile_init", "undefined": _unless_masked, "declared": False}
    yield named("mask", lambda x, mask: np.where(mask == 0, 0, x), type=BY_FORMAT, **masks)
    yield named("mask_posinf", lambda x, mask: np.where(mask == 0, np.inf, x), **masks)
    random = {"scalars": 2, "draws": True, "declared": False}
    yield named("rand", lambda lowest, span, drawn: lowest + span * drawn, tiles=0, cuts=True, **random)
    yield named(
        "dropout",
        lambda x, share, scale, drawn: np.where(drawn < share, 0, x * scale),
        init="dropout_kernel_init",
        **random,
    )
    yield named("fill", UNARY["identity"], tiles=0, scalars=1, type=BY_FORMAT, declared=False)
    yield "copy_dest_values", Function(UNARY["identity"], "copy_dest_values_init", type=BITS, declared=False)


def _integer_rows() -> Iterator[tuple[str, Function]]:
    for name in ("abs", "negative", "relu"):
        yield f"{name}_tile_int32", Function(UNARY[name], f"{name}_tile_init", type=INT32)
    yield "signbit_tile_int32", Function(lambda x: x < 0, "signbit_tile_int32_init", type=INT32)
    yield "identity_tile_uint32", Function(UNARY["identity"], "identity_tile_init", type=BITS)
    yield "bitwise_not_tile", Function(UNARY["bitwise_not"], "bitwise_not_tile_init", type=INT32)
    yield "clamp_tile_int32", Function(TERNARY["clamp"], "clamp_tile_init", 1, 2, INT32)
    yield "rsub_unary_int32_tile", Function(BINARY["rsub"], "rsub_unary_int32_tile_init", 1, 1, INT32)
    yield "remainder_tile_uint32", Function(BINARY["remainder"], "remainder_tile_uint32_init", 1, 1, UINT32)
    yield "div_int32_tile", Function(BINARY["div"], "div_int32_tile_init", 2, 0, INT32)
    for name in ("add", "sub"):
        yield f"{name}_unary_tile_int32", Function(BINARY[name], "binop_with_scalar_tile_init", 1, 1, INT32)
    for name in _COMPARISONS:
        yield f"unary_{name}_tile_int32", Function(BINARY[name], f"unary_{name}_tile_init", 1, 1, INT32)
        for kind in (INT32, UINT32, UINT16) if name in ("eq", "ne") else (INT32,):
            yield (
                f"{name}z_tile_{kind.lower()}",
                Function(_with_zero(BINARY[name]), f"{name}z_tile_init", type=kind),
            )
    for kind in (INT32, UINT32, UINT16):
        yield f"relu_min_tile_{kind.lower()}", Function(BINARY["max"], "relu_min_tile_init", 1, 1, kind)
        capped = Function(
            lambda x, limit: np.maximum(np.minimum(x, limit), 0), "relu_max_tile_init", 1, 1, kind
        )
        yield f"relu_max_tile_{kind.lower()}", capped
    for name, kind in ((name, kind) for name in ("max", "min") for kind in (INT32, UINT32)):
        unary, binary = (f"{form}_{name}_{kind.lower()}_tile" for form in ("unary", "binary"))
        yield unary, Function(BINARY[name], f"{unary}_init", 1, 1, kind)
        yield binary, Function(BINARY[name], f"{binary}_init", 2, 0, kind)
    for call, name, kind in (
        ("gcd_tile", "gcd", INT32),
        ("lcm_tile", "lcm", INT32),
        ("fmod_int32_tile", "fmod", INT32),
        ("remainder_int32_tile", "remainder", INT32),
        ("remainder_uint32_tile", "remainder", UINT32),
        ("div_int32_floor_tile", "floor_div", INT32),
        ("div_int32_trunc_tile", "trunc_div", INT32),
        *((f"{name}_int_tile", name, BY_FORMAT) for name in ("add", "sub", "rsub", "mul", *_COMPARISONS)),
    ):
        yield call, Function(BINARY[name], f"{call}_init", 2, 0, kind)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"):
        yield f"{name}_tile", Function(BINARY[name], f"{name}_tile_init", 1, 1, BY_FORMAT)
        shifts = name.endswith("shift")
        call = f"binary_{name}_tile" if shifts else f"{name}_binary_tile"
        init = "binary_shift_tile_init" if shifts else "binary_bitwise_tile_init"
        yield call, Function(BINARY[name], init, 2, 0, BY_FORMAT)
    yield (
        "binary_logical_right_shift_tile",
        Function(_logical_right_shift, "binary_shift_tile_init", 2, 0, BY_FORMAT),
    )


FUNCTIONS: dict[str, Function] = {**dict(_float_rows()), **dict(_integer_rows())}

ON_PACK_THREAD = (
    "gelu",
    "gelu_tanh",
    "hardsigmoid",
    "hardtanh",
    "relu_max",
    "selu",
    "silu",
    "softplus",
    "tanh",
)
"""Those that also exist as `*_tile_pack`, which the pack thread runs on the section that it holds."""
