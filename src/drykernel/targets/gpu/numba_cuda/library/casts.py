"""Conversions between numbers where a device differs from CPU Numba."""

from __future__ import annotations

from llvmlite import ir
from numba.core import types

from drykernel.targets.gpu.numba_cuda.library import emit
from drykernel.targets.gpu.numba_cuda.library.emit import Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rounding import BFLOAT16, FLOAT16, to_integer
from drykernel.targets.gpu.numba_cuda.library.rules import Context, Type
from drykernel.targets.gpu.numba_cuda.library.types import bfloat16

HALF_FORMATS = {types.float16: FLOAT16, bfloat16: BFLOAT16}


def device_cast(context: Context, builder: Builder, value: Value, source: Type, target: Type) -> Value | None:
    """The converted value, or None to leave the conversion to Numba."""
    if source == target or not isinstance(target, types.Number | types.Boolean):
        return None
    if source in HALF_FORMATS:
        single = HALF_FORMATS[source].to_float32(builder, value)
        if isinstance(target, types.Integer):
            # numba-cuda converts float16 with `cvt.rni`, unlike every other float.
            mode = "rn" if source == types.float16 else "rz"
            return to_integer(builder, single, target.bitwidth, signed=target.signed, mode=mode)
        return context.cast(builder, single, types.float32, target)
    if target in HALF_FORMATS:
        return _to_half(context, builder, value, source, target)
    if isinstance(source, types.Float) and isinstance(target, types.Integer):
        # PTX has no 8-bit registers.
        wide = to_integer(builder, value, max(target.bitwidth, 16), signed=target.signed)
        return emit.resize(builder, wide, ir.IntType(target.bitwidth))
    return None


def _to_half(context: Context, builder: Builder, value: Value, source: Type, target: Type) -> Value | None:
    half = HALF_FORMATS[target]
    if isinstance(source, types.Float):
        return half.from_float(builder, value)
    if isinstance(source, types.Integer | types.Boolean):
        plain = types.unliteral(source)
        value = context.cast(builder, value, source, plain)
        return half.from_integer(builder, value, signed=getattr(plain, "signed", False))
    return None
