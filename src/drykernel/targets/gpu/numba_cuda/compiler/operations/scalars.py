"""Operations that involve no other thread but matter to the checks."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import errors, types

from drykernel.targets.gpu.numba_cuda.compiler import taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import (
    NUMBERS,
    Typed,
    operation,
)


@operation("selp")
def _selp(typing_context: Any, test: types.Type, a: types.Type, b: types.Type) -> Typed:
    result = types.unliteral(a)
    if result != types.unliteral(b) or result not in (*NUMBERS, types.int16, types.uint16):
        raise errors.TypingError(f"cuda.selp() chooses between two numbers of one type, not {a} and {b}")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        frame = frame_of(builder)
        of_test, of_a, of_b = (frame.taint_of(builder, value) for value in args)
        taints = [taint.computed(builder, [of_test]), taint.chosen(builder, args[0], of_a, of_b)]
        return frame.set_taints(builder.select(*args), [taint.worst(builder, taints)])

    return result(types.boolean, result, result), generate


@operation("breakpoint")
def _breakpoint(typing_context: Any) -> Typed:
    """Only the interpreter can stop there."""
    return types.none(), lambda context, builder, signature, args: None
