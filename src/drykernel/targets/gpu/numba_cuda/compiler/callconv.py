"""How compiled functions call each other.

    status function(result*, result_taints*, caller_site, argument_taints..., arguments...)

Taints and the site are ordinary arguments, so they cost nothing once LLVM has inlined the call. An
exception ends the thread where it is raised, so no status but "returned None" is ever passed up.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, types

from drykernel.targets.gpu.numba_cuda.compiler import taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32, POINTER
from drykernel.targets.gpu.numba_cuda.compiler.taint import Taints

_RESULT_TAINTS, _CALLER_SITE, _FIRST_TAINT = 1, 2, 3


def caller_site(function: ir.Function) -> ir.Value:
    return function.args[_CALLER_SITE]


def argument_taints(function: ir.Function, argument_types: Sequence[types.Type]) -> list[Taints]:
    rest = iter(function.args[_FIRST_TAINT:])
    return [[next(rest) for _ in range(taint.count(argument))] for argument in argument_types]


def return_taints(builder: ir.IRBuilder, taints: Taints) -> None:
    for position, one in enumerate(taints):
        if one is not None:
            builder.store(one, builder.gep(builder.function.args[_RESULT_TAINTS], [I32(position)]))


class CheckedCallConv(callconv.MinimalCallConv):
    def get_function_type(self, restype: types.Type, argtypes: Sequence[types.Type]) -> ir.FunctionType:
        taints = [I32] * sum(taint.count(argument) for argument in argtypes)
        packed = self._get_arg_packer(argtypes).argument_types
        return ir.FunctionType(
            I32, [self.get_return_type(restype), I32.as_pointer(), POINTER, *taints, *packed]
        )

    def decorate_function(self, fn: ir.Function, args: Any, fe_argtypes: Any, noalias: bool = False) -> None:
        fn.attributes.add("nounwind")

    def decode_arguments(
        self, builder: ir.IRBuilder, argtypes: Sequence[types.Type], func: ir.Function
    ) -> Any:
        first = _FIRST_TAINT + sum(taint.count(argument) for argument in argtypes)
        return self._get_arg_packer(argtypes).from_arguments(builder, func.args[first:])

    def call_function(
        self,
        builder: ir.IRBuilder,
        callee: ir.Function,
        resty: types.Type,
        argtys: Sequence[types.Type],
        args: Sequence[ir.Value],
        attrs: object = None,
    ) -> tuple[Any, ir.Value]:
        frame = frame_of(builder)
        taints: Taints = []
        is_exact = True
        for argument_type, argument in zip(argtys, args, strict=True):
            known = frame.taints_of(argument)
            is_exact &= (
                known is not None or isinstance(argument, ir.Constant) or not taint.count(argument_type)
            )
            taints += taint.fitted(known or [], argument_type)

        result = cgutils.alloca_once(builder, callee.args[0].type.pointee, zfill=True)
        result_taints = cgutils.alloca_once(builder, ir.ArrayType(I32, taint.count(resty)), zfill=True)
        code = builder.call(
            callee,
            [
                result,
                builder.bitcast(result_taints, I32.as_pointer()),
                frame.site(builder),
                *map(taint.as_value, taints),
                *self._get_arg_packer(argtys).as_arguments(builder, args),
            ],
            # Endless recursion must exhaust the stack, as on a device, and not become a loop.
            tail="notail",
        )
        value = self.context.get_returned_value(builder, resty, builder.load(result))
        if is_exact:
            frame.set_taints(value, cgutils.unpack_tuple(builder, builder.load(result_taints)))
        return self._get_return_status(builder, code), value

    def return_user_exc(
        self,
        builder: ir.IRBuilder,
        exc: type[BaseException] | None,
        exc_args: tuple[Any, ...] | None = None,
        loc: object = None,
        func_name: str | None = None,
    ) -> None:
        frame_of(builder).trap(builder, exc or RuntimeError, tuple(exc_args or ()))

    def return_dynamic_user_exc(
        self,
        builder: ir.IRBuilder,
        exc: type[BaseException],
        exc_args: tuple[Any, ...],
        nb_types: object,
        loc: object = None,
        func_name: str | None = None,
    ) -> None:
        self.return_user_exc(builder, exc, tuple(item for item in exc_args if not isinstance(item, ir.Value)))
