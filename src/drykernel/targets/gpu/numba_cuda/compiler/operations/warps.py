"""Shuffles, votes and matches."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import errors, types

from drykernel.targets.gpu.abi import Use, WarpOp
from drykernel.targets.gpu.arch import WARP_SIZE
from drykernel.targets.gpu.numba_cuda.compiler import hooks, taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32, I64
from drykernel.targets.gpu.numba_cuda.compiler.operations.position import lane_of_thread
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import (
    Typed,
    call_site,
    implement,
    is_integer,
    operation,
)

_FULL_MASK = -1


def _warp(
    builder: ir.IRBuilder,
    name: str,
    op: WarpOp,
    mask: ir.Value,
    value: ir.Value,
    argument: ir.Value | int = 0,
) -> tuple[ir.Value, ir.Value]:
    """The result's bits and their taint."""
    frame = frame_of(builder)
    for selector in (mask, argument):
        frame.use(builder, frame.taint_of(builder, selector), Use.INDEX)
    value_taint = taint.as_value(frame.taint_of(builder, value))
    bits = hooks.to_bits(builder, value)
    result = hooks.call(
        builder, "dk_warp", [call_site(builder, name), op, mask, bits, argument, WARP_SIZE, value_taint]
    )
    return result, hooks.read_thread(builder, hooks.RESULT_TAINT)


@operation("syncwarp")
def _syncwarp(typing_context: Any, mask: Any = _FULL_MASK) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        _warp(builder, "syncwarp", WarpOp.SYNC, args[0], I64(0))

    return (types.none(types.int32), generate) if isinstance(mask, int) or is_integer(mask) else None


def _shuffle(name: str, op: WarpOp, mask: types.Type, value: types.Type, lane: types.Type) -> Typed:
    value = types.unliteral(value)
    if value not in (types.int32, types.int64, types.float32, types.float64):
        raise errors.TypingError(f"shfl_sync only supports 32- and 64-bit ints and floats, not {value}")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits, result_taint = _warp(builder, name, op, *args)
        return frame_of(builder).set_taints(hooks.from_bits(builder, bits, args[1].type), [result_taint])

    return (value(types.int32, value, types.int32), generate) if is_integer(mask, lane) else None


@operation("shfl_sync")
def _shuffle_index(typing_context: Any, mask: types.Type, value: types.Type, src_lane: types.Type) -> Typed:
    return _shuffle("shfl_sync", WarpOp.SHUFFLE_INDEX, mask, value, src_lane)


@operation("shfl_up_sync")
def _shuffle_up(typing_context: Any, mask: types.Type, value: types.Type, delta: types.Type) -> Typed:
    return _shuffle("shfl_up_sync", WarpOp.SHUFFLE_UP, mask, value, delta)


@operation("shfl_down_sync")
def _shuffle_down(typing_context: Any, mask: types.Type, value: types.Type, delta: types.Type) -> Typed:
    return _shuffle("shfl_down_sync", WarpOp.SHUFFLE_DOWN, mask, value, delta)


@operation("shfl_xor_sync")
def _shuffle_xor(typing_context: Any, mask: types.Type, value: types.Type, lane_mask: types.Type) -> Typed:
    return _shuffle("shfl_xor_sync", WarpOp.SHUFFLE_XOR, mask, value, lane_mask)


def _define_vote(name: str, op: WarpOp, result_type: types.Type) -> None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits, result_taint = _warp(builder, name, op, *args)
        result = (
            builder.trunc(bits, I32) if op is WarpOp.BALLOT else builder.icmp_unsigned("!=", bits, I64(0))
        )
        return frame_of(builder).set_taints(result, [result_taint])

    def typer(typing_context: Any, mask: types.Type, predicate: types.Type) -> Typed:
        if not isinstance(mask, types.Integer):
            raise errors.TypingError(f"Mask type must be an integer. Got {mask}")
        if not is_integer(predicate):
            raise errors.TypingError(f"Predicate must be an integer or boolean. Got {predicate}")
        return result_type(types.int32, types.boolean), generate

    implement(name, typer)


_define_vote("all_sync", WarpOp.ALL, types.boolean)
_define_vote("any_sync", WarpOp.ANY, types.boolean)
_define_vote("eq_sync", WarpOp.UNIFORM, types.boolean)
_define_vote("ballot_sync", WarpOp.BALLOT, types.int32)


def _define_match(name: str, op: WarpOp, result_type: types.Type) -> None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits, result_taint = _warp(builder, name, op, *args)
        result = builder.trunc(bits, I32)
        if op is WarpOp.MATCH_ALL:
            result = context.make_tuple(
                builder, result_type, [result, builder.icmp_unsigned("!=", result, I32(0))]
            )
        return frame_of(builder).set_taints(result, [result_taint] * taint.count(result_type))

    def typer(typing_context: Any, mask: types.Type, value: types.Type) -> Typed:
        if not is_integer(mask) or not isinstance(value, types.Integer | types.Boolean | types.Float):
            return None
        return result_type(types.int32, types.unliteral(value)), generate

    implement(name, typer)


_define_match("match_any_sync", WarpOp.MATCH_ANY, types.int32)
_define_match("match_all_sync", WarpOp.MATCH_ALL, types.Tuple((types.int32, types.boolean)))


@operation("activemask")
def _activemask(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return hooks.call(builder, "dk_active_mask", [call_site(builder, "activemask")])

    return types.uint32(), generate


@operation("lanemask_lt")
def _lanemask_lt(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.sub(builder.shl(I32(1), lane_of_thread(builder)), I32(1))

    return types.uint32(), generate
