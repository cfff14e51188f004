"""The `cuda.*` names that have a meaning only inside a kernel.

These objects are only tokens: the compiler and the interpreter each attach their meaning to them.
"""

from __future__ import annotations

from types import ModuleType
from typing import NoReturn


class Token:
    def __init__(self, name: str) -> None:
        self.name = name
        """As it is spelt after `cuda.`, such as "atomic.add"."""
        self.__name__ = name.rpartition(".")[2]

    def __repr__(self) -> str:
        return f"<cuda.{self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return named, (self.name,)


class Operation(Token):
    """A function such as `cuda.syncthreads`."""

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"cuda.{self.name}() can be called only inside a kernel, not from the host")


class Register(Token):
    """An int32 such as `cuda.laneid`."""

    def __bool__(self) -> bool:
        raise TypeError(f"cuda.{self.name} has a value only inside a kernel, not on the host")


class Dim3Register(Token):
    """Three int32s such as `cuda.threadIdx`."""

    def __getattr__(self, axis: str) -> NoReturn:
        if axis in ("x", "y", "z"):
            raise AttributeError(f"cuda.{self.name}.{axis} has a value only inside a kernel, not on the host")
        raise AttributeError(axis)


def _group(name: str, members: str) -> ModuleType:
    group = ModuleType(f"numba.cuda.{name}")
    for member in members.split():
        setattr(group, member, Operation(f"{name}.{member}"))
    return group


_OPERATIONS = """
    grid gridsize syncthreads syncthreads_count syncthreads_and syncthreads_or syncwarp
    threadfence threadfence_block threadfence_system shfl_sync shfl_up_sync shfl_down_sync shfl_xor_sync
    all_sync any_sync eq_sync ballot_sync match_any_sync match_all_sync activemask lanemask_lt nanosleep selp
"""

NAMESPACE: dict[str, object] = {
    **{name: Dim3Register(name) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")},
    **{name: Register(name) for name in ("laneid", "warpsize")},
    **{name: Operation(name) for name in _OPERATIONS.split()},
    "shared": _group("shared", "array"),
    "local": _group("local", "array"),
    "const": _group("const", "array_like"),
    "atomic": _group(
        "atomic", "add sub and_ or_ xor inc dec exch max min nanmax nanmin compare_and_swap cas"
    ),
    "cg": _group("cg", "this_grid"),
}


def named(name: str) -> object:
    """The token that is spelt `cuda.<name>`."""
    head, _, member = name.partition(".")
    return getattr(NAMESPACE[head], member) if member else NAMESPACE[head]
