"""The meaning of the `cuda.*` tokens: registers, barriers, warp operations, atomics and declared arrays."""

from __future__ import annotations

import ctypes
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.core import errors, types

from drykernel import _native
from drykernel.core.memory import address_of
from drykernel.core.sites import Declaration, Site
from drykernel.core.spans import user_frame
from drykernel.targets.gpu.abi import SCALAR_CODES, AtomicOp, Scope, Use, WarpOp
from drykernel.targets.gpu.arch import WARP_SIZE
from drykernel.targets.gpu.numba_cuda.interpreter import bridge, memory
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import cast
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot, current_thread
from drykernel.targets.gpu.numba_cuda.interpreter.values import (
    Array,
    Type,
    element_type,
    normalized,
    split,
    tainted,
    type_of,
)
from drykernel.targets.gpu.numba_cuda.intrinsics import named
from drykernel.targets.gpu.numba_cuda.library.types import as_dtype

_FULL_MASK = 0xFFFFFFFF
hooks = _native.gpu.thread


class Dim3(NamedTuple):
    x: np.int32
    y: np.int32
    z: np.int32


class GridGroup:
    """What `cuda.cg.this_grid()` returns."""


def register(name: str) -> Any:
    if name == "laneid":
        return np.int32(hooks.linear_thread() % WARP_SIZE)
    if name == "warpsize":
        return np.int32(WARP_SIZE)
    if name in ("threadIdx", "blockIdx"):
        return _dim3(hooks.thread_idx() if name == "threadIdx" else hooks.block_idx())
    geometry = current_thread.get().geometry
    return _dim3(geometry.block if name == "blockDim" else geometry.grid)


@functools.lru_cache(maxsize=4096)
def _dim3(numbers: tuple[int, int, int]) -> Dim3:
    return Dim3(*map(np.int32, numbers))


def _grid(spot: Spot, ndim: int) -> Any:
    axes = zip(hooks.block_idx(), current_thread.get().geometry.block, hooks.thread_idx(), strict=True)
    position = tuple(block * size + thread for block, size, thread in axes)
    return position[0] if ndim == 1 else position[:ndim]


def _gridsize(spot: Spot, ndim: int) -> Any:
    geometry = current_thread.get().geometry
    size = tuple(blocks * threads for blocks, threads in zip(geometry.grid, geometry.block, strict=True))
    return size[0] if ndim == 1 else size[:ndim]


def _result(name: str, value: Any, *arguments: Any) -> Any:
    """`value` in the type that the compiler gives this call."""
    return cast(value, bridge.resolve(named(name), tuple(map(type_of, arguments)))[1].return_type)


def _wait_site(spot: Spot, call: str) -> int:
    # CPython emits a `while` condition twice, and a device then has two barriers.
    frame = user_frame(sys._getframe(2))
    return spot.distinct_site(frame and frame.f_lasti, Site(spot.span, call))


def _syncthreads(spot: Spot) -> None:
    hooks.barrier(_wait_site(spot, "cuda.syncthreads()"), False)


def _counting_barrier(name: str, answer: Callable[[int, int], int], spot: Spot, predicate: Any) -> Any:
    truth = bool(cast(spot.used(predicate, Use.BRANCH), types.int32))
    arrived, agreed = divmod(hooks.barrier(_wait_site(spot, f"cuda.{name}()"), truth), 1 << 16)
    return _result(name, answer(arrived, agreed), predicate)


def grid_sync(spot: Spot) -> np.int32:
    hooks.grid_barrier(_wait_site(spot, "cuda.cg.this_grid().sync()"))
    return np.int32(0)


def _bits(value: Any) -> int:
    return int.from_bytes(np.array(value).tobytes(), sys.byteorder)


def _from_bits(bits: int, kind: Type) -> Any:
    return normalized(np.frombuffer(bits.to_bytes(8, sys.byteorder), as_dtype(kind))[0])


def _warp(
    name: str, operation: WarpOp, spot: Spot, mask: Any, value: Any, argument: Any = 0
) -> tuple[int, int]:
    members = int(spot.used(mask, Use.INDEX)) & _FULL_MASK
    lane = int(cast(spot.used(argument, Use.INDEX), types.int32))
    value, taint = split(value)
    site = _wait_site(spot, f"cuda.{name}()")
    return hooks.warp(site, operation, members, _bits(value), lane, WARP_SIZE, taint)


def _syncwarp(spot: Spot, mask: Any = _FULL_MASK) -> None:
    _warp("syncwarp", WarpOp.SYNC, spot, mask, 0)


def _shuffle(
    name: str, operation: WarpOp, spot: Spot, mask: Any, value: Any, *lane: Any, **keyword: Any
) -> Any:
    bits, taint = _warp(name, operation, spot, mask, value, *lane, *keyword.values())
    return tainted(_from_bits(bits, type_of(value)), taint)


def _vote(name: str, operation: WarpOp, spot: Spot, mask: Any, predicate: Any) -> Any:
    bits, taint = _warp(name, operation, spot, mask, cast(predicate, types.boolean))
    return tainted(_result(name, bits, mask, predicate), taint)


def _match_any(spot: Spot, mask: Any, value: Any) -> Any:
    bits, taint = _warp("match_any_sync", WarpOp.MATCH_ANY, spot, mask, value)
    return tainted(_result("match_any_sync", bits, mask, value), taint)


def _match_all(spot: Spot, mask: Any, value: Any) -> Any:
    bits, taint = _warp("match_all_sync", WarpOp.MATCH_ALL, spot, mask, value)
    return tainted(_result("match_all_sync", (bits, bits != 0), mask, value), taint)


def _selp(spot: Spot, condition: Any, first: Any, second: Any) -> Any:
    condition, taint = split(condition)
    value, own_taint = split(_result("selp", first if condition else second, condition, first, second))
    return tainted(value, max(own_taint, taint and taint | 1))


def _atomic(operation: AtomicOp, spot: Spot, ary: Array, idx: Any, val: Any, expected: Any = 0) -> Any:
    element, _ = memory.part_of(spot, ary, cast(idx, types.int64) if np.isscalar(idx) else idx, is_write=True)
    kind = element_type(ary.dtype)
    (value, expected), taint = split((cast(val, kind), cast(expected, kind)))
    scalar = SCALAR_CODES[ary.dtype.name]
    bits, old_taint = hooks.atomic(
        spot.site, address_of(element), operation, scalar, _bits(value), _bits(expected), Scope.DEVICE, taint
    )
    return tainted(_from_bits(bits, kind), old_taint)


def _cas(spot: Spot, ary: Array, idx: Any, old: Any, val: Any) -> Any:
    return _atomic(AtomicOp.COMPARE_EXCHANGE, spot, ary, idx, val, old)


def _declare(space: str, spot: Spot, shape: Any, dtype: Any, alignment: object = None) -> Array:
    extents = tuple(map(int, shape if isinstance(shape, tuple) else (shape,)))
    try:
        item = as_dtype(dtype) if isinstance(dtype, types.Type) else np.dtype(dtype)
    except errors.NumbaError:
        spot.refuse(f"an array of {dtype}")
    declared = Declaration(str(item), item.itemsize, extents)
    site = spot.distinct_site(declared, Site(spot.span, spot.name, declared))
    size_bytes, thread = math.prod(extents) * item.itemsize, current_thread.get()
    if space == "local":
        address = hooks.local(site, size_bytes, thread.depth)
    elif size_bytes:
        address = hooks.shared(site, size_bytes)
    else:
        address = hooks.dynamic_shared(site)
        extents = (thread.geometry.dynamic_shared_bytes // item.itemsize,)
        size_bytes = extents[0] * item.itemsize
    if not size_bytes:
        return np.empty(extents, item)
    storage = memoryview((ctypes.c_uint8 * size_bytes).from_address(address))
    return np.frombuffer(storage, item).reshape(extents)


_SHUFFLES = {
    "shfl_sync": WarpOp.SHUFFLE_INDEX,
    "shfl_up_sync": WarpOp.SHUFFLE_UP,
    "shfl_down_sync": WarpOp.SHUFFLE_DOWN,
    "shfl_xor_sync": WarpOp.SHUFFLE_XOR,
}
_VOTES = {
    "all_sync": WarpOp.ALL,
    "any_sync": WarpOp.ANY,
    "eq_sync": WarpOp.UNIFORM,
    "ballot_sync": WarpOp.BALLOT,
}
_ATOMICS = {
    "add": AtomicOp.ADD,
    "sub": AtomicOp.SUB,
    "and_": AtomicOp.AND,
    "or_": AtomicOp.OR,
    "xor": AtomicOp.XOR,
    "inc": AtomicOp.INC,
    "dec": AtomicOp.DEC,
    "exch": AtomicOp.EXCHANGE,
    "max": AtomicOp.MAX,
    "min": AtomicOp.MIN,
    "nanmax": AtomicOp.NAN_MAX,
    "nanmin": AtomicOp.NAN_MIN,
}
_ANSWERS: dict[str, Callable[[int, int], int]] = {
    "syncthreads_count": lambda arrived, agreed: agreed,
    "syncthreads_and": lambda arrived, agreed: agreed == arrived,
    "syncthreads_or": lambda arrived, agreed: agreed > 0,
}

OPERATIONS: dict[str, Callable[..., Any]] = {
    "grid": _grid,
    "gridsize": _gridsize,
    "syncthreads": _syncthreads,
    **{name: functools.partial(_counting_barrier, name, answer) for name, answer in _ANSWERS.items()},
    "syncwarp": _syncwarp,
    "threadfence": lambda spot: hooks.fence(Scope.DEVICE),
    "threadfence_block": lambda spot: hooks.fence(Scope.BLOCK),
    "threadfence_system": lambda spot: hooks.fence(Scope.SYSTEM),
    **{name: functools.partial(_shuffle, name, operation) for name, operation in _SHUFFLES.items()},
    **{name: functools.partial(_vote, name, operation) for name, operation in _VOTES.items()},
    "match_any_sync": _match_any,
    "match_all_sync": _match_all,
    "activemask": lambda spot: _result(
        "activemask", hooks.active_mask(_wait_site(spot, "cuda.activemask()"))
    ),
    "lanemask_lt": lambda spot: _result("lanemask_lt", (1 << hooks.linear_thread() % WARP_SIZE) - 1),
    "nanosleep": lambda spot, ns: hooks.sleep(_wait_site(spot, "cuda.nanosleep()")),
    "selp": _selp,
    "shared.array": functools.partial(_declare, "shared"),
    "local.array": functools.partial(_declare, "local"),
    "const.array_like": lambda spot, ndarray: ndarray,
    **{f"atomic.{name}": functools.partial(_atomic, operation) for name, operation in _ATOMICS.items()},
    "atomic.cas": _cas,
    "atomic.compare_and_swap": lambda spot, ary, old, val: _cas(spot, ary, 0, old, val),
    "cg.this_grid": lambda spot: GridGroup(),
}
"""By the token's name. Each takes the place of the call, and then its arguments."""
