"""Functions of libdevice that the C library lacks, in float64. They are compiled into kernels."""

from __future__ import annotations

import math
from collections.abc import Callable

from numba.extending import register_jitable

_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)
_NEWTON_STEPS = 8
_Unary = Callable[[float], float]
_jitable: Callable[[_Unary], _Unary] = register_jitable


@_jitable
def sinpi(x: float) -> float:
    # Reducing before multiplying by pi keeps whole numbers' results exactly zero.
    turn = math.remainder(x, 2.0)
    if turn == 0.0 or abs(turn) == 1.0:
        return math.copysign(0.0, x)
    if abs(turn) > 0.5:
        turn = math.copysign(1.0, turn) - turn
    return math.sin(math.pi * turn)


@_jitable
def cospi(x: float) -> float:
    turn = abs(math.remainder(x, 2.0))
    return math.cos(math.pi * turn) if turn < 0.25 else math.sin(math.pi * (0.5 - turn))


@_jitable
def erfcx(x: float) -> float:
    if x < 10.0:
        # The square of the leading bits is exact, so `exp` magnifies no rounding error.
        head = math.floor(max(x, -30.0) * 65536.0) / 65536.0
        return math.exp(head * head) * math.exp((x - head) * (x + head)) * math.erfc(x)
    fraction = x  # Laplace's continued fraction.
    for term in range(16, 0, -1):
        fraction = x + 0.5 * term / fraction
    return 0.5 * _TWO_OVER_ROOT_PI / fraction


@_jitable
def _erfinv_central(y: float) -> float:
    x = y / _TWO_OVER_ROOT_PI
    for _ in range(_NEWTON_STEPS):
        x -= (math.erf(x) - y) * math.exp(x * x) / _TWO_OVER_ROOT_PI
    return x


@_jitable
def _erfcinv_tail(y: float) -> float:
    """Newton's method on log(erfc(x)), which is concave and does not underflow."""
    if not y > 0.0:
        return math.inf if y == 0.0 else math.nan
    logarithm = math.log(y)
    x = math.sqrt(-logarithm)
    for _ in range(_NEWTON_STEPS):
        scaled = erfcx(x)
        x += (math.log(scaled) - x * x - logarithm) * scaled / _TWO_OVER_ROOT_PI
    return x


@_jitable
def erfinv(y: float) -> float:
    return _erfinv_central(y) if abs(y) <= 0.5 else math.copysign(_erfcinv_tail(1.0 - abs(y)), y)


@_jitable
def erfcinv(y: float) -> float:
    return _erfcinv_tail(y) if y < 0.5 else erfinv(1.0 - y)


def sincospi(x: float) -> tuple[float, float]:
    return sinpi(x), cospi(x)


def normcdf(x: float) -> float:
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


def normcdfinv(p: float) -> float:
    return -math.sqrt(2.0) * erfcinv(2.0 * p)
