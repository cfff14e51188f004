"""The typing and lowering of the tokens in `intrinsics`, with the types that numba-cuda gives them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, extending, types
from numba.core.datamodel import models
from numba.core.typing import npydecl, templates
from numba.np import numpy_support

from drykernel.core.sites import Declaration
from drykernel.targets.gpu.abi import SCALAR_CODES, AtomicOp, Scope, Use, WarpOp
from drykernel.targets.gpu.arch import WARP_SIZE
from drykernel.targets.gpu.numba_cuda import intrinsics
from drykernel.targets.gpu.numba_cuda.compiler import accesses, hooks, taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I8, I32, I64
from drykernel.targets.gpu.numba_cuda.compiler.library import Reservation
from drykernel.targets.gpu.numba_cuda.compiler.registry import TARGET, lowering_registry, typing_registry

Typed = tuple[Any, Callable[..., Any]] | None
"""What a typing function returns: a signature, and the function that generates its code."""

IMPLEMENTATIONS: dict[str, Any] = {}
"""A Numba intrinsic for each `intrinsics.Operation`, by name."""

_FULL_MASK = -1
_INTEGERS = (types.int32, types.uint32, types.int64, types.uint64)
_NUMBERS = (*_INTEGERS, types.float32, types.float64)
_DIM3_FIELDS = {
    "threadIdx": hooks.THREAD_IDX,
    "blockIdx": hooks.BLOCK_IDX,
    "blockDim": hooks.BLOCK_DIM,
    "gridDim": hooks.GRID_DIM,
}


def _implement(name: str, typer: Callable[..., Typed]) -> None:
    typer.__name__ = typer.__qualname__ = f"cuda.{name}"
    IMPLEMENTATIONS[name] = extending.intrinsic(target=TARGET, prefer_literal=True)(typer)


def _operation(name: str) -> Callable[[Callable[..., Typed]], None]:
    return lambda typer: _implement(name, typer)


def _site(builder: ir.IRBuilder, name: str) -> ir.Value:
    return frame_of(builder).site(builder, f"cuda.{name}()")


def _is_integer(*numba_types: types.Type) -> bool:
    return all(isinstance(one, types.Integer | types.Boolean) for one in numba_types)


# Where the thread is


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
        return _lane(builder)
    first = _DIM3_FIELDS[register.name]
    return cgutils.make_anonymous_struct(builder, [_coordinate(builder, first + axis) for axis in range(3)])


def _coordinate(builder: ir.IRBuilder, position: int) -> ir.Value:
    """Knowing that it is not negative, LLVM drops the wrap-around of indices made from it."""
    value = hooks.read_thread(builder, position)
    limit = 2**31 if position in (hooks.BLOCK_IDX, hooks.GRID_DIM) else 2**16
    value.set_metadata("range", builder.module.add_metadata([I32(0), I32(limit)]))
    return value


def _lane(builder: ir.IRBuilder) -> ir.Value:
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

    _implement(name, typer)


_define_grid("grid")
_define_grid("gridsize")


# Arrays that a kernel declares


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
        return str(numpy_support.as_dtype(item))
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

    _implement(f"{space}.array", typer)


_define_array("shared")
_define_array("local")


@_operation("const.array_like")
def _const_array_like(typing_context: Any, ndarray: types.Type) -> Typed:
    """A host array that a kernel refers to is in constant memory already."""
    if not isinstance(ndarray, types.Array):
        return None
    return ndarray(ndarray), lambda context, builder, signature, args: args[0]


# Atomics


def _atomic(
    op: AtomicOp, context: Any, builder: ir.IRBuilder, array_type: types.Array, parts: Any
) -> ir.Value:
    array, index_type, index, expected, operand = parts
    frame = frame_of(builder)
    array = context.make_array(array_type)(context, builder, array)
    subscripts = accesses.split_index(builder, index_type, index)
    address, _, _ = accesses.locate(context, builder, array_type, array, subscripts, is_write=True)
    operand_taint = taint.worst(builder, [frame.taint_of(builder, value) for value in (operand, expected)])
    bits = [hooks.to_bits(builder, value) for value in (operand, expected)]
    scalar = SCALAR_CODES[array_type.dtype.name]
    old = hooks.call(
        builder,
        "dk_atomic",
        [frame.site(builder), address, op, scalar, *bits, Scope.DEVICE, taint.as_value(operand_taint)],
    )
    old_taint = hooks.read_thread(builder, hooks.RESULT_TAINT)
    return frame.set_taints(hooks.from_bits(builder, old, operand.type), [old_taint])


def _atomic_index(name: str, array: types.Type, index: types.Type, supported: tuple[Any, ...]) -> types.Type:
    """Check an atomic's target, and return the type that its index is converted to."""
    if not isinstance(array, types.Array):
        raise errors.TypingError(f"the first argument of cuda.atomic.{name}() must be an array, not {array}")
    if array.dtype not in supported:
        names = ", ".join(map(str, supported))
        raise errors.TypingError(f"cuda.atomic.{name}() takes arrays of {names}, not of {array.dtype}")
    if not array.mutable:
        raise errors.TypingError(f"cuda.atomic.{name}() cannot modify a read-only array")
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if len(parts) != array.ndim:
        raise errors.TypingError(
            f"cuda.atomic.{name}(): indexing {array.ndim}-D array with {len(parts)}-D index"
        )
    # The device's compiler converts any number that is the only index, even a float.
    return types.UniTuple(types.intp, len(parts)) if isinstance(index, types.BaseTuple) else types.intp


def _define_atomic(name: str, op: AtomicOp, supported: tuple[Any, ...]) -> None:
    def typer(typing_context: Any, ary: Any, idx: types.Type, val: types.Type) -> Typed:
        index_type = _atomic_index(name, ary, idx, supported)
        if typing_context.can_convert(val, ary.dtype) is None:
            return None

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            return _atomic(op, context, builder, ary, (args[0], index_type, args[1], I64(0), args[2]))

        return ary.dtype(ary, index_type, ary.dtype), generate

    _implement(f"atomic.{name}", typer)


for _name, _op, _supported in (
    ("add", AtomicOp.ADD, _NUMBERS),
    ("sub", AtomicOp.SUB, _NUMBERS),
    ("max", AtomicOp.MAX, _NUMBERS),
    ("min", AtomicOp.MIN, _NUMBERS),
    ("nanmax", AtomicOp.NAN_MAX, _NUMBERS),
    ("nanmin", AtomicOp.NAN_MIN, _NUMBERS),
    ("and_", AtomicOp.AND, _INTEGERS),
    ("or_", AtomicOp.OR, _INTEGERS),
    ("xor", AtomicOp.XOR, _INTEGERS),
    ("exch", AtomicOp.EXCHANGE, _INTEGERS),
    ("inc", AtomicOp.INC, (types.uint32, types.uint64)),
    ("dec", AtomicOp.DEC, (types.uint32, types.uint64)),
):
    _define_atomic(_name, _op, _supported)


@_operation("atomic.cas")
def _cas(typing_context: Any, ary: Any, idx: types.Type, old: types.Type, val: types.Type) -> Typed:
    index_type = _atomic_index("cas", ary, idx, _INTEGERS)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _atomic(AtomicOp.COMPARE_EXCHANGE, context, builder, ary, (args[0], index_type, *args[1:]))

    return ary.dtype(ary, index_type, ary.dtype, ary.dtype), generate


@_operation("atomic.compare_and_swap")
def _compare_and_swap(typing_context: Any, ary: Any, old: types.Type, val: types.Type) -> Typed:
    _atomic_index("compare_and_swap", ary, types.intp, _INTEGERS)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return _atomic(
            AtomicOp.COMPARE_EXCHANGE, context, builder, ary, (args[0], types.intp, I64(0), *args[1:])
        )

    return ary.dtype(ary, ary.dtype, ary.dtype), generate


# Barriers and fences


def _define_fence(name: str, scope: Scope) -> None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        hooks.call(builder, "dk_fence", [scope])

    _implement(name, lambda typing_context: (types.none(), generate))


_define_fence("threadfence_block", Scope.BLOCK)
_define_fence("threadfence", Scope.DEVICE)
_define_fence("threadfence_system", Scope.SYSTEM)


@_operation("syncthreads")
def _syncthreads(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        hooks.call(builder, "dk_barrier", [_site(builder, "syncthreads"), 0])

    return types.none(), generate


def _define_counting_barrier(name: str) -> None:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        frame = frame_of(builder)
        frame.use(builder, frame.taint_of(builder, args[0]), Use.BRANCH)
        tally = hooks.call(builder, "dk_barrier", [_site(builder, name), args[0]])
        result = builder.and_(tally, I32(0xFFFF))
        if name == "syncthreads_and":
            result = builder.icmp_unsigned("==", result, builder.lshr(tally, I32(16)))
        elif name == "syncthreads_or":
            result = builder.icmp_unsigned("!=", result, I32(0))
        return frame.set_taints(builder.zext(result, I32), [None])

    def typer(typing_context: Any, predicate: types.Type) -> Typed:
        return (types.int32(types.int32), generate) if _is_integer(predicate) else None

    _implement(name, typer)


for _name in ("syncthreads_count", "syncthreads_and", "syncthreads_or"):
    _define_counting_barrier(_name)


class GridGroupType(types.Dummy):
    def __init__(self) -> None:
        super().__init__("GridGroup")


extending.register_model(GridGroupType)(models.OpaqueModel)


@_operation("cg.this_grid")
def _this_grid(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        frame_of(builder).library.cooperative = True
        return context.get_dummy_value()

    return GridGroupType()(), generate


@typing_registry.register_attr
class _GridGroupAttributes(templates.AttributeTemplate):
    key = GridGroupType

    @templates.bound_function("GridGroup.sync")
    def resolve_sync(self, group: GridGroupType, args: Any, kws: Any) -> Any:
        return None if args or kws else types.int32()


@lowering_registry.lower("GridGroup.sync", GridGroupType)
def _grid_sync(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    hooks.call(builder, "dk_grid_barrier", [_site(builder, "cg.this_grid().sync")])
    return I32(0)


@_operation("nanosleep")
def _nanosleep(typing_context: Any, ns: types.Type) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        hooks.call(builder, "dk_sleep", [_site(builder, "nanosleep")])

    return (types.none(types.uint32), generate) if isinstance(ns, types.Number) else None


# Warps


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
        builder, "dk_warp", [_site(builder, name), op, mask, bits, argument, WARP_SIZE, value_taint]
    )
    return result, hooks.read_thread(builder, hooks.RESULT_TAINT)


@_operation("syncwarp")
def _syncwarp(typing_context: Any, mask: Any = _FULL_MASK) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        _warp(builder, "syncwarp", WarpOp.SYNC, args[0], I64(0))

    return (types.none(types.int32), generate) if isinstance(mask, int) or _is_integer(mask) else None


def _shuffle(name: str, op: WarpOp, mask: types.Type, value: types.Type, lane: types.Type) -> Typed:
    value = types.unliteral(value)
    if value not in (types.int32, types.int64, types.float32, types.float64):
        raise errors.TypingError(f"shfl_sync only supports 32- and 64-bit ints and floats, not {value}")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        bits, result_taint = _warp(builder, name, op, *args)
        return frame_of(builder).set_taints(hooks.from_bits(builder, bits, args[1].type), [result_taint])

    return (value(types.int32, value, types.int32), generate) if _is_integer(mask, lane) else None


@_operation("shfl_sync")
def _shuffle_index(typing_context: Any, mask: types.Type, value: types.Type, src_lane: types.Type) -> Typed:
    return _shuffle("shfl_sync", WarpOp.SHUFFLE_INDEX, mask, value, src_lane)


@_operation("shfl_up_sync")
def _shuffle_up(typing_context: Any, mask: types.Type, value: types.Type, delta: types.Type) -> Typed:
    return _shuffle("shfl_up_sync", WarpOp.SHUFFLE_UP, mask, value, delta)


@_operation("shfl_down_sync")
def _shuffle_down(typing_context: Any, mask: types.Type, value: types.Type, delta: types.Type) -> Typed:
    return _shuffle("shfl_down_sync", WarpOp.SHUFFLE_DOWN, mask, value, delta)


@_operation("shfl_xor_sync")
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
        if not _is_integer(predicate):
            raise errors.TypingError(f"Predicate must be an integer or boolean. Got {predicate}")
        return result_type(types.int32, types.boolean), generate

    _implement(name, typer)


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
        if not _is_integer(mask) or not isinstance(value, types.Integer | types.Boolean | types.Float):
            return None
        return result_type(types.int32, types.unliteral(value)), generate

    _implement(name, typer)


_define_match("match_any_sync", WarpOp.MATCH_ANY, types.int32)
_define_match("match_all_sync", WarpOp.MATCH_ALL, types.Tuple((types.int32, types.boolean)))


@_operation("activemask")
def _activemask(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return hooks.call(builder, "dk_active_mask", [_site(builder, "activemask")])

    return types.uint32(), generate


@_operation("lanemask_lt")
def _lanemask_lt(typing_context: Any) -> Typed:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.sub(builder.shl(I32(1), _lane(builder)), I32(1))

    return types.uint32(), generate


@_operation("selp")
def _selp(typing_context: Any, test: types.Type, a: types.Type, b: types.Type) -> Typed:
    result = types.unliteral(a)
    if result != types.unliteral(b) or result not in (*_NUMBERS, types.int16, types.uint16):
        raise errors.TypingError(f"cuda.selp() chooses between two numbers of one type, not {a} and {b}")

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        frame = frame_of(builder)
        of_test, of_a, of_b = (frame.taint_of(builder, value) for value in args)
        taints = [taint.computed(builder, [of_test]), taint.chosen(builder, args[0], of_a, of_b)]
        return frame.set_taints(builder.select(*args), [taint.worst(builder, taints)])

    return result(types.boolean, result, result), generate


@_operation("breakpoint")
def _breakpoint(typing_context: Any) -> Typed:
    """Only the interpreter can stop there."""
    return types.none(), lambda context, builder, signature, args: None
