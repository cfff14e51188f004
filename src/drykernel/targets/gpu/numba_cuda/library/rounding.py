"""Conversions and arithmetic in the four IEEE rounding modes, and the two 16-bit float formats.

A 16-bit float is held as its bits and computed on in float64, so no CPU feature or runtime symbol is
needed. Modes have PTX's names: to nearest even, towards zero, down and up.
"""

from __future__ import annotations

from dataclasses import dataclass

from llvmlite import ir

from drykernel.targets.gpu.numba_cuda.library import emit
from drykernel.targets.gpu.numba_cuda.library.emit import (
    F32,
    F64,
    I16,
    I32,
    I64,
    Builder,
    Emit,
    IRType,
    Value,
)

MODES = ("rn", "rz", "rd", "ru")
_TO_INTEGRAL = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}
_LLVM_MODES = {"rz": 0, "rn": 1, "ru": 2, "rd": 3}
_DOUBLE_FRACTION_BITS, _DOUBLE_BIAS = 52, 1023
CANONICAL_NAN = 0x7FFF


def to_integral(builder: Builder, x: Value, mode: str) -> Value:
    return emit.intrinsic(_TO_INTEGRAL[mode])(builder, x)


def to_integer(builder: Builder, x: Value, bits: int, *, signed: bool, mode: str = "rz") -> Value:
    """PTX's `cvt`: it saturates, and NaN gives 0 unless either side has 64 bits: then the top bit."""
    target = ir.IntType(bits)
    integral = x if mode == "rz" else to_integral(builder, x, mode)
    name = f"llvm.fpto{'s' if signed else 'u'}i.sat.i{bits}.{x.type.intrinsic_name}"
    result = emit.call(builder, name, target, integral)
    if bits < 64 and x.type == F32:
        return result
    return builder.select(emit.is_nan(builder, x), target(1 << (bits - 1)), result)


def in_mode(name: str, mode: str, result: IRType, operation: Emit) -> Emit:
    """`operation`, which must round only once, with the CPU switched to `mode`."""
    if mode == "rn":
        return operation

    def body(builder: Builder, *args: Value) -> Value:
        emit.call(builder, "llvm.set.rounding", ir.VoidType(), I32(_LLVM_MODES[mode]))
        value = _pinned(builder, operation(builder, *(_pinned(builder, arg) for arg in args)))
        emit.call(builder, "llvm.set.rounding", ir.VoidType(), I32(_LLVM_MODES["rn"]))
        return value

    return lambda builder, *args: emit.outlined(builder, f"{name}.{mode}", result, args, body)


def _pinned(builder: Builder, x: Value) -> Value:
    """`x`, but the optimiser can neither see its value nor move it past a change of mode."""
    slot = builder.alloca(x.type)
    builder.store(x, slot)
    builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r,~{memory}", [slot], side_effect=True)
    return builder.load(slot)


def sum_to_odd(builder: Builder, x: Value, y: Value) -> Value:
    """The float64 sum, its last bit set if it is inexact: rounding that again is as rounding once."""
    total = builder.fadd(x, y)
    from_y = builder.fsub(total, x)
    error = builder.fadd(builder.fsub(x, builder.fsub(total, from_y)), builder.fsub(y, from_y))
    bits = builder.bitcast(total, I64)
    overshot = builder.icmp_signed("<", builder.xor(bits, builder.bitcast(error, I64)), I64(0))
    odd = builder.or_(builder.sub(bits, builder.zext(overshot, I64)), I64(1))
    return builder.select(builder.fcmp_ordered("!=", error, F64(0.0)), builder.bitcast(odd, F64), total)


def integer_halves(builder: Builder, x: Value, *, signed: bool) -> tuple[Value, Value]:
    """Two float64 values whose exact sum is the integer `x`."""
    wide = emit.resize(builder, x, I64, signed=signed)
    high = (builder.ashr if signed else builder.lshr)(wide, I64(32))
    low = builder.and_(wide, I64(0xFFFFFFFF))
    return builder.fmul(builder.sitofp(high, F64), F64(2.0**32)), builder.sitofp(low, F64)


def integer_to_odd(builder: Builder, x: Value, *, signed: bool) -> Value:
    """An integer as a float64 that is fit to be rounded to a narrower format."""
    if x.type.width < 64:
        return (builder.sitofp if signed else builder.uitofp)(x, F64)
    return sum_to_odd(builder, *integer_halves(builder, x, signed=signed))


@dataclass(frozen=True)
class HalfFormat:
    name: str
    exponent_bits: int

    @property
    def fraction_bits(self) -> int:
        return 15 - self.exponent_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    def to_float32(self, builder: Builder, bits: Value) -> Value:
        wide = builder.zext(bits, I32)
        if self.exponent_bits == 8:
            return builder.bitcast(builder.shl(wide, I32(16)), F32)
        magnitude = builder.and_(wide, I32(0x7FFF))
        aligned = builder.shl(magnitude, I32(23 - self.fraction_bits))
        finite = builder.fmul(builder.bitcast(aligned, F32), F32(2.0 ** (127 - self.bias)))
        unsigned = builder.select(
            builder.icmp_unsigned("<", magnitude, I32(self.infinity)),
            builder.bitcast(finite, I32),
            builder.or_(aligned, I32(0x7F800000)),
        )
        sign = builder.shl(builder.and_(wide, I32(0x8000)), I32(16))
        return builder.bitcast(builder.or_(unsigned, sign), F32)

    def to_float64(self, builder: Builder, bits: Value) -> Value:
        return builder.fpext(self.to_float32(builder, bits), F64)

    def from_float(self, builder: Builder, x: Value, mode: str = "rn") -> Value:
        args = [emit.to_double(builder, x)]
        return emit.outlined(builder, f"{self.name}.{mode}", I16, args, lambda b, x: self._round(b, x, mode))

    def from_integer(self, builder: Builder, x: Value, *, signed: bool, mode: str = "rn") -> Value:
        return self.from_float(builder, integer_to_odd(builder, x, signed=signed), mode)

    def _round(self, builder: Builder, x: Value, mode: str) -> Value:
        """Scale `x` so that one unit is the format's spacing there, and round to a whole number."""
        minimum, maximum = emit.intrinsic("smin"), emit.intrinsic("smax")
        bits = builder.bitcast(x, I64)
        field = builder.and_(builder.lshr(bits, I64(_DOUBLE_FRACTION_BITS)), I64(0x7FF))
        exponent = maximum(builder, builder.sub(field, I64(_DOUBLE_BIAS)), I64(1 - self.bias))
        scale_field = builder.sub(I64(_DOUBLE_BIAS + self.fraction_bits), exponent)
        scale = builder.bitcast(builder.shl(scale_field, I64(_DOUBLE_FRACTION_BITS)), F64)
        units = emit.fabs(builder, to_integral(builder, builder.fmul(x, scale), mode))
        # The leading bit of a normal number, and a carry out of the fraction, add to the exponent field.
        base = builder.shl(builder.sub(exponent, I64(1 - self.bias)), I64(self.fraction_bits))
        magnitude = builder.add(base, builder.fptosi(units, I64))

        negative = builder.icmp_signed("<", bits, I64(0))
        negative_limit = self.infinity - (mode in ("rz", "ru"))
        positive_limit = self.infinity - (mode in ("rz", "rd"))
        magnitude = minimum(
            builder, magnitude, builder.select(negative, I64(negative_limit), I64(positive_limit))
        )
        magnitude = builder.select(emit.is_inf(builder, x), I64(self.infinity), magnitude)
        result = builder.or_(builder.trunc(magnitude, I16), builder.select(negative, I16(0x8000), I16(0)))
        return builder.select(emit.is_nan(builder, x), I16(CANONICAL_NAN), result)


FLOAT16 = HalfFormat("float16", 5)
BFLOAT16 = HalfFormat("bfloat16", 8)
