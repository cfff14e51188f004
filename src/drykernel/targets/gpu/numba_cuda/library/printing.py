"""`print` in a kernel: C's formats, one space between items, and at most 32 items."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types

from drykernel.core.spans import Span, caller_span
from drykernel.targets.gpu.numba_cuda.library import emit
from drykernel.targets.gpu.numba_cuda.library.emit import Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rules import Context, Lowering, Signature, Type, add_lowering
from drykernel.targets.gpu.numba_cuda.library.types import bfloat16

MAX_ITEMS = 32


def format_line(values: Iterable[object]) -> str:
    """What a device prints for these Python or NumPy values, with the newline."""
    return " ".join(map(_format_value, values)) + "\n"


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return _parenthesized([_format_value(item) for item in value])
    if isinstance(value, str | int | np.integer | np.bool_):
        return str(value)
    if isinstance(value, float | np.floating) or type(value).__name__ == "bfloat16":
        return f"{float(value):f}"
    raise errors.TypingError(_unprintable(type(value).__name__))


def _parenthesized(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _unprintable(kind: object) -> str:
    return f"a kernel can print numbers, tuples and constant strings, but not values of type {kind}"


def _convert(context: Context, builder: Builder, kind: Type, value: Value, operands: list[Value]) -> str:
    """Return the format for one item, and append what it consumes to `operands`."""

    def string(text: str) -> Value:
        return context.insert_const_string(builder.module, text)

    if isinstance(kind, types.StringLiteral):
        operands.append(string(kind.literal_value))
        return "%s"
    if isinstance(kind, types.Boolean):
        truth = context.cast(builder, value, kind, types.boolean)
        operands.append(builder.select(truth, string("True"), string("False")))
        return "%s"
    if isinstance(kind, types.Integer):
        signed = types.unliteral(kind).signed
        operands.append(context.cast(builder, value, kind, types.int64 if signed else types.uint64))
        return "%lld" if signed else "%llu"
    if isinstance(kind, types.Float) or kind == bfloat16:
        number = context.cast(builder, value, kind, types.float64)
        # x86 makes NaNs with the sign bit set, which would print as "-nan".
        operands.append(builder.select(emit.is_nan(builder, number), emit.fabs(builder, number), number))
        return "%f"
    if isinstance(kind, types.BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return _parenthesized([_convert(context, builder, *item, operands) for item in items])
    if kind.name == "Dim3":
        operands += cgutils.unpack_tuple(builder, value, 3)
        return "(%d, %d, %d)"
    raise errors.TypingError(_unprintable(kind))


def _print(signature: Signature) -> Lowering:
    def lower(context: Context, builder: Builder, args: Sequence[Value]) -> Value:
        operands: list[Value] = []
        items = zip(signature.args, args, strict=True)
        template = " ".join(_convert(context, builder, *item, operands) for item in items) + "\n"
        if len(args) > MAX_ITEMS:
            message = (
                f"CUDA print() cannot print more than {MAX_ITEMS} items. "
                "The raw format string will be emitted by the kernel instead."
            )
            where = caller_span() or Span(__file__, 1)
            warnings.warn_explicit(message, errors.NumbaWarning, where.file, where.line)
            template, operands = template.replace("%", "%%"), []
        printf_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t], var_arg=True)
        printf = cgutils.get_or_insert_function(builder.module, printf_type, "dk_print")
        builder.call(printf, [context.insert_const_string(builder.module, template), *operands])
        return context.get_dummy_value()

    return lower


def register() -> None:
    add_lowering(print, _print)
