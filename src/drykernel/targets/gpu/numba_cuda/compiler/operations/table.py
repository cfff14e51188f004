"""The table of operations, and what their definitions share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import extending, types

from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.registry import TARGET

Typed = tuple[Any, Callable[..., Any]] | None
"""What a typing function returns: a signature, and the function that generates its code."""

IMPLEMENTATIONS: dict[str, Any] = {}
"""A Numba intrinsic for each `intrinsics.Operation`, by name."""

INTEGERS = (types.int32, types.uint32, types.int64, types.uint64)
NUMBERS = (*INTEGERS, types.float32, types.float64)


def implement(name: str, typer: Callable[..., Typed]) -> None:
    typer.__name__ = typer.__qualname__ = f"cuda.{name}"
    IMPLEMENTATIONS[name] = extending.intrinsic(target=TARGET, prefer_literal=True)(typer)


def operation(name: str) -> Callable[[Callable[..., Typed]], None]:
    return lambda typer: implement(name, typer)


def call_site(builder: ir.IRBuilder, name: str) -> ir.Value:
    return frame_of(builder).site(builder, f"cuda.{name}()")


def is_integer(*numba_types: types.Type) -> bool:
    return all(isinstance(one, types.Integer | types.Boolean) for one in numba_types)
