"""Shared, local and constant arrays."""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.typing import npydecl

from drykernel.core.sites import Declaration
from drykernel.targets.gpu.numba_cuda.compiler import hooks
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I8, I64
from drykernel.targets.gpu.numba_cuda.compiler.library import Reservation
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import (
    Typed,
    implement,
    operation,
)
from drykernel.targets.gpu.numba_cuda.library.types import as_dtype


def _constant_shape(space: str, shape: types.Type) -> tuple[int, ...]:
    sizes = list(shape) if isinstance(shape, types.BaseTuple) else [shape]
    if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
        raise errors.TypingError(
            f"the shape of cuda.{space}.array() must be a constant: an integer literal, a global, or a tuple "
            "of those, with no arithmetic in the kernel"
        )
    return tuple(int(size.literal_value) for size in sizes)


def _check_alignment(alignment: types.Type | None) -> None:
    if alignment is None or isinstance(alignment, types.NoneType | types.Omitted):
        return
    if not isinstance(alignment, types.IntegerLiteral):
        raise errors.RequireLiteralValue("alignment must be a constant integer")
    value = alignment.literal_value
    if value <= 0:
        raise ValueError("Alignment must be positive")
    if value & (value - 1):
        raise ValueError("Alignment must be a power of 2")
    if value % 8:
        raise ValueError("Alignment must be a multiple of 8")


def _dtype_name(item: types.Type) -> str:
    try:
        return str(as_dtype(item))
    except errors.NumbaError:
        return str(item)


def _define_array(space: str) -> None:
    def typer(typing_context: Any, shape: types.Type, dtype: types.Type, alignment: Any = None) -> Typed:
        sizes = _constant_shape(space, shape)
        item = npydecl.parse_dtype(dtype)
        if item is None:
            raise errors.TypingError(f"the dtype of cuda.{space}.array() must be a type such as float32")
        _check_alignment(alignment)
        is_dynamic = space == "shared" and sizes == (0,)
        if not is_dynamic and any(size <= 0 for size in sizes):
            raise errors.TypingError(f"cuda.{space}.array(): array length <= 0")

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            frame = frame_of(builder)
            item_bytes = context.get_abi_sizeof(context.get_data_type(item))
            size_bytes = item_bytes * math.prod(sizes)
            site, pointer = frame.declare(builder, Declaration(_dtype_name(item), item_bytes, sizes))
            frame.library.reservations.append(Reservation(space, site.name, size_bytes, site.span))
            extents = [I64(size) for size in sizes]
            if is_dynamic:
                data = hooks.call(builder, "dk_dynamic_shared", [pointer])
                available = builder.zext(hooks.read_thread(builder, hooks.DYNAMIC_SHARED_BYTES), I64)
                extents = [builder.udiv(available, I64(item_bytes))]
            elif space == "shared":
                data = hooks.call(builder, "dk_shared", [pointer, size_bytes])
            else:
                activation = builder.ptrtoint(cgutils.alloca_once(builder, I8), I64)
                data = hooks.call(builder, "dk_local", [pointer, size_bytes, activation])
            strides = [I64(item_bytes * math.prod(sizes[axis + 1 :])) for axis in range(len(sizes))]
            return context.array_at(builder, signature.return_type, data, extents, strides)

        array = types.Array(item, len(sizes), "C")
        return array(shape, dtype, types.none if alignment is None else alignment), generate

    implement(f"{space}.array", typer)


_define_array("shared")
_define_array("local")


@operation("const.array_like")
def _const_array_like(typing_context: Any, ndarray: types.Type) -> Typed:
    """A host array that a kernel refers to is in constant memory already."""
    if not isinstance(ndarray, types.Array):
        return None
    return ndarray(ndarray), lambda context, builder, signature, args: args[0]
