"""Where a thread is: `threadIdx` and its kin, `laneid`, `grid` and `gridsize`."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, extending, types
from numba.core.datamodel import models
from numba.core.typing import templates

from drykernel.targets.gpu.arch import WARP_SIZE
from drykernel.targets.gpu.numba_cuda import intrinsics
from drykernel.targets.gpu.numba_cuda.compiler import hooks
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32, I64
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import (
    Typed,
    implement,
)
from drykernel.targets.gpu.numba_cuda.compiler.registry import lowering_registry, typing_registry

_DIM3_FIELDS = {
    "threadIdx": hooks.THREAD_IDX,
    "blockIdx": hooks.BLOCK_IDX,
    "blockDim": hooks.BLOCK_DIM,
    "gridDim": hooks.GRID_DIM,
}


class Dim3Type(types.Type):
    def __init__(self) -> None:
        super().__init__("Dim3")


dim3 = Dim3Type()


@extending.register_model(Dim3Type)
class _Dim3Model(models.StructModel):
    def __init__(self, manager: Any, numba_type: Dim3Type) -> None:
        super().__init__(manager, numba_type, [(axis, types.int32) for axis in "xyz"])


@typing_registry.register_attr
class _Dim3Attributes(templates.AttributeTemplate):
    key = dim3

    def generic_resolve(self, _: Dim3Type, name: str) -> types.Type | None:
        return types.int32 if name in ("x", "y", "z") else None


@lowering_registry.lower_getattr_generic(Dim3Type)
def _dim3_axis(context: Any, builder: ir.IRBuilder, _: Dim3Type, value: ir.Value, name: str) -> ir.Value:
    return builder.extract_value(value, "xyz".index(name))


def read_register(builder: ir.IRBuilder, register: intrinsics.Token) -> ir.Value:
    if register.name == "warpsize":
        return I32(WARP_SIZE)
    if register.name == "laneid":
        return lane_of_thread(builder)
    first = _DIM3_FIELDS[register.name]
    return cgutils.make_anonymous_struct(builder, [_coordinate(builder, first + axis) for axis in range(3)])


def _coordinate(builder: ir.IRBuilder, position: int) -> ir.Value:
    """Knowing that it is not negative, LLVM drops the wrap-around of indices made from it."""
    value = hooks.read_thread(builder, position)
    limit = 2**31 if position in (hooks.BLOCK_IDX, hooks.GRID_DIM) else 2**16
    value.set_metadata("range", builder.module.add_metadata([I32(0), I32(limit)]))
    return value


def lane_of_thread(builder: ir.IRBuilder) -> ir.Value:
    return builder.and_(hooks.read_thread(builder, hooks.LINEAR_THREAD), I32(WARP_SIZE - 1))


def _define_grid(name: str) -> None:
    def typer(typing_context: Any, ndim: types.Type) -> Typed:
        if not isinstance(ndim, types.IntegerLiteral):
            raise errors.RequireLiteralValue(f"the argument of cuda.{name}() must be a constant")
        count = ndim.literal_value
        if count not in (1, 2, 3):
            raise errors.TypingError(f"cuda.{name}(): argument can only be 1, 2, 3")

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            def read(position: int) -> ir.Value:
                return builder.zext(_coordinate(builder, position), I64)

            def along(axis: int) -> ir.Value:
                if name == "gridsize":
                    return builder.mul(read(hooks.GRID_DIM + axis), read(hooks.BLOCK_DIM + axis))
                start = builder.mul(read(hooks.BLOCK_IDX + axis), read(hooks.BLOCK_DIM + axis))
                return builder.add(start, read(hooks.THREAD_IDX + axis))

            return (
                along(0)
                if count == 1
                else cgutils.pack_array(builder, [along(axis) for axis in range(count)])
            )

        return (types.int64 if count == 1 else types.UniTuple(types.int64, count))(ndim), generate

    implement(name, typer)


_define_grid("grid")
_define_grid("gridsize")
