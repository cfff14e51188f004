"""The kernel that calls a ufunc's function once for each point of its loop dimensions.

It is generated for the arrays' numbers of dimensions and indexes them in place, so broadcast and strided
arrays need no copies, and reports name elements as the user would.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import linecache
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba.core import sigutils, types
from numba.np.ufunc.ufuncbuilder import parse_identity

from drykernel.targets.gpu.numba_cuda import dispatcher, intrinsics
from drykernel.targets.gpu.numba_cuda.host import allocation
from drykernel.targets.gpu.numba_cuda.host.arrays import as_device_array
from drykernel.targets.gpu.numba_cuda.library.types import as_dtype

Function = Any
Array = Any
Stream = Any
DType = np.dtype[Any]
Shape = tuple[int, ...]

_BLOCK_THREADS = 256


class Role(enum.Enum):
    ARGUMENT = enum.auto()
    CELL = enum.auto()
    """A scalar that the function takes as an array of one element."""
    RESULT = enum.auto()
    """Receives what the function returns."""


@dataclass(frozen=True)
class Operand:
    role: Role
    varies: tuple[bool, ...]
    """For each of its loop dimensions, whether it is indexed; else it is broadcast."""


class UFunc:
    """What both kinds share. It is its own builder, in the protocol of Numba's decorators."""

    def __init__(self, function: Function, identity: object, cache: bool) -> None:
        if cache:
            raise TypeError("caching is not supported")
        self.py_func: Function = function.py_func if hasattr(function, "py_func") else function
        self.identity = parse_identity(identity)
        self.__name__ = self.py_func.__name__
        self.__doc__ = self.py_func.__doc__

    def __getstate__(self) -> dict[str, Any]:
        """The function's name is bound to this object, so it travels by value, inside a dispatcher."""
        return {**vars(self), "py_func": dispatcher.jit(device=True)(self.py_func)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, py_func=state["py_func"].py_func)

    def add(self, signature: Any) -> None:
        raise NotImplementedError

    def disable_compile(self) -> None:
        """A device ufunc never has other signatures than those that were added."""

    def build_ufunc(self) -> Self:
        return self

    def _device_function(self, signature: Any) -> Function:
        args, result = sigutils.normalize_signature(signature)
        if len(args) != self.py_func.__code__.co_argcount:
            raise TypeError(
                f"{self.__name__} takes {self.py_func.__code__.co_argcount} arguments, "
                f"but the signature {signature} has {len(args)}"
            )
        return dispatcher.jit(args if result is None else result(*args), device=True)(self.py_func)


def element_dtype(numba_type: Any) -> DType:
    return as_dtype(
        numba_type.dtype if isinstance(numba_type, types.Array | types.EnumMember) else numba_type
    )


def on_device(array: Array, stream: Stream) -> Array:
    """A device array of at least one dimension: `array` itself, or a copy if it is the host's."""
    if not is_device_array(array):
        array = allocation.to_device(array if array.flags.forc else array.copy(), stream=stream)
    return array if array.ndim else array.reshape(1)


def is_device_array(value: object) -> bool:
    return as_device_array(value) is not None


def as_array(value: object) -> Array:
    device_array = as_device_array(value)
    return np.asanyarray(value) if device_array is None else device_array


def to_host(array: Array, destination: Array | None, stream: Stream) -> Array:
    """The copy is complete on return, unless the user chose its destination and its stream."""
    result = array.copy_to_host(destination, stream=stream)
    if stream and destination is None:
        stream.synchronize()
    return result


def launch(core: Function, loop: Shape, operands: Sequence[tuple[Array, Role, int]], stream: Stream) -> None:
    """Operands are device arrays, with their roles and numbers of core dimensions. The last has `loop`."""
    loop = loop or (1,)
    described = []
    for array, role, core_ndim in operands:
        outer = array.shape[: array.ndim - core_ndim]
        wanted = loop[len(loop) - len(outer) :]
        described.append(Operand(role, tuple(have == want for have, want in zip(outer, wanted, strict=True))))
    count = math.prod(loop)
    if count:
        arrays = [array for array, _, _ in operands]
        for_each(_kernel(core, tuple(described)), count, stream)(count, *arrays)


def for_each(kernel: Function, count: int, stream: Stream) -> Function:
    """`kernel`, configured for at least `count` threads."""
    return kernel.forall(count, tpb=min(count, _BLOCK_THREADS), stream=stream)


@functools.cache
def _kernel(core: Function, operands: tuple[Operand, ...]) -> Function:
    code = core.py_func.__code__
    names = list(code.co_varnames[: code.co_argcount])
    if operands[-1].role is Role.RESULT:
        names.append("_out" if "out" in names else "out")
    source = _source(names, operands)
    # The name puts the code among ours, so that reports never point into it.
    file = f"{__file__}.{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace = {"__name__": __name__, "_core": core, "_grid": intrinsics.NAMESPACE["grid"]}
    exec(compile(source, file, "exec"), namespace)
    return named_kernel(namespace["_kernel"], core.py_func.__name__)


def named_kernel(function: Any, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    return dispatcher.jit(function)


def _source(names: Sequence[str], operands: Sequence[Operand]) -> str:
    ndim = max(len(operand.varies) for operand in operands)
    lines = ["_i0 = _grid(1)", "if _i0 >= _count:", "    return"]
    for axis in range(ndim - 1, 0, -1):
        lines += [f"_i{axis} = _i0 % {names[-1]}.shape[{axis}]", f"_i0 //= {names[-1]}.shape[{axis}]"]
    items = [_item(name, operand, ndim) for name, operand in zip(names, operands, strict=True)]
    store = f"{items.pop()} = " if operands[-1].role is Role.RESULT else ""
    lines.append(f"{store}_core({', '.join(items)})")
    return f"def _kernel(_count, {', '.join(names)}):\n" + "".join(f"    {line}\n" for line in lines)


def _item(name: str, operand: Operand, ndim: int) -> str:
    first_axis = ndim - len(operand.varies)
    indices = [f"_i{axis}" if varies else "0" for axis, varies in enumerate(operand.varies, first_axis)]
    if operand.role is Role.CELL:
        indices[-1] = f"{indices[-1]} : {indices[-1]} + 1"
    return f"{name}[{', '.join(indices)}]" if indices else name
