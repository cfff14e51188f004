"""What element-wise operations and reductions mean, for every machine that works on whole tiles.

A row is the mathematical function, on NumPy arrays or scalars of one type. It knows no instruction
set: a target converts the operands, applies the row and rounds the result as its device does. Pass
float64 for a result that is right to the last bit of float32. Comparisons give booleans, and
integer division by zero gives zero. Callers silence NumPy's floating-point warnings.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]
Function = Callable[..., Any]


def _each(function: Callable[[float], float]) -> Function:
    """A function that only the `math` module has."""
    return np.vectorize(function, otypes=[np.float64])


_erf, _erfc = _each(math.erf), _each(math.erfc)


def _erfinv(y: Values) -> Values:
    # Newton's method on erfc, which keeps its precision in the tail, from a closed-form estimate.
    tail = 1 - np.abs(y)
    log = np.log(1 - y * y)
    middle = 4.33 + log / 2
    x = np.sqrt(np.sqrt(middle * middle - log / 0.147) - middle)
    for _ in range(4):
        x = x + (_erfc(x) - tail) * np.exp(x * x) * (math.sqrt(math.pi) / 2)
    return np.asarray(np.copysign(np.where(tail == 0, np.inf, x), y))


def _sigmoid(x: Values) -> Values:
    return np.asarray(1 / (1 + np.exp(-x)))


def _normal_cdf(x: Values) -> Values:
    return np.asarray(_erfc(-x / math.sqrt(2)) / 2)


def _elu(x: Values, alpha: Values) -> Values:
    return np.where(x > 0, x, alpha * np.expm1(x))


UNARY: Mapping[str, Function] = {
    "identity": lambda x: x,
    "abs": np.abs,
    "negative": np.negative,
    "sign": np.sign,
    "signbit": np.signbit,
    "square": np.square,
    "reciprocal": lambda x: 1 / x,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": np.cbrt,
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "erf": _erf,
    "erfc": _erfc,
    "erfinv": _erfinv,
    "i0": np.i0,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "frac": lambda x: x - np.trunc(x),
    "isinf": np.isinf,
    "isposinf": np.isposinf,
    "isneginf": np.isneginf,
    "isnan": np.isnan,
    "isfinite": np.isfinite,
    "logical_not": np.logical_not,
    "bitwise_not": np.invert,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": _sigmoid,
    "logsigmoid": lambda x: -np.logaddexp(0, -x),
    "hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "silu": lambda x: x * _sigmoid(x),
    "gelu": lambda x: x * _normal_cdf(x),
    "gelu_tanh": lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "gelu_derivative": lambda x: _normal_cdf(x) + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi),
    "tanh_derivative": lambda x: np.cosh(x) ** -2,
    "tanhshrink": lambda x: x - np.tanh(x),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "hardmish": lambda x: x * np.clip(x / 2 + 1, 0, 1),
}

BINARY: Mapping[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "rsub": lambda x, y: y - x,
    "mul": np.multiply,
    "div": np.divide,
    "floor_div": np.floor_divide,
    "trunc_div": lambda x, y: (x - np.fmod(x, y)) // y,
    "remainder": np.remainder,
    "fmod": np.fmod,
    "power": np.power,
    "max": np.maximum,
    "min": np.minimum,
    "atan2": np.arctan2,
    "xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
    "logaddexp": np.logaddexp,
    "logaddexp2": np.logaddexp2,
    "gcd": np.gcd,
    "lcm": np.lcm,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "left_shift": np.left_shift,
    "right_shift": np.right_shift,
    "heaviside": np.heaviside,
    "leaky_relu": lambda x, slope: np.where(x < 0, x * slope, x),
    "elu": _elu,
    "celu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x / alpha)),
    "softshrink": lambda x, limit: x - np.clip(x, -limit, limit),
    "hardshrink": lambda x, limit: np.where(np.abs(x) <= limit, 0, x),
    "softcap": lambda x, cap: cap * np.tanh(x / cap),
}

TERNARY: Mapping[str, Function] = {
    "where": lambda condition, x, y: np.where(condition != 0, x, y),
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "multiply_add": lambda x, y, z: x * y + z,
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "threshold": lambda x, limit, value: np.where(x <= limit, value, x),
    "selu": lambda x, scale, alpha: scale * _elu(x, alpha),
    "softplus": lambda x, beta, limit: np.where(x * beta > limit, x, np.logaddexp(0, x * beta) / beta),
}

REDUCTIONS: Mapping[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
"""Each combines two partial results; its `reduce` folds an axis, and its `accumulate` scans one."""
