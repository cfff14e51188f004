"""`cuda.vectorize` and `cuda.guvectorize`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from drykernel.targets.gpu.numba_cuda.ufuncs.elementwise import ElementwiseUFunc
from drykernel.targets.gpu.numba_cuda.ufuncs.generalized import GeneralizedUFunc
from drykernel.targets.gpu.numba_cuda.ufuncs.kernels import Function, UFunc


def vectorize(signatures: Any = (), target: str = "cuda", **options: Any) -> Callable[[Function], UFunc]:
    _check_target(target)
    if callable(signatures) and hasattr(signatures, "__code__"):
        raise TypeError("cuda.vectorize needs signatures, such as ['float32(float32, float32)']")
    named = {name: options.pop(name) for name in ("identity", "cache") if name in options}
    return lambda function: _typed(ElementwiseUFunc(function, **named, targetoptions=options), signatures)


def guvectorize(
    signatures: Any, layout: str | None = None, /, *, target: str = "cuda", **options: Any
) -> Callable[[Function], UFunc]:
    _check_target(target)
    if layout is None:
        raise TypeError("cuda.guvectorize needs a list of signatures and a layout, such as '(n)->(n)'")
    named = {name: options.pop(name) for name in ("identity", "cache", "writable_args") if name in options}
    return lambda function: _typed(
        GeneralizedUFunc(function, layout, **named, targetoptions=options), signatures
    )


def _check_target(target: str) -> None:
    if target != "cuda":
        raise ValueError(f"Unsupported target: {target}")


def _typed(ufunc: UFunc, signatures: Any) -> UFunc:
    for signature in [signatures] if isinstance(signatures, str) else signatures:
        ufunc.add(signature)
    return ufunc
