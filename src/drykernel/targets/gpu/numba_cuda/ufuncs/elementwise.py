"""What `vectorize(target="cuda")` makes. As on a device, arrays are never cast to fit a signature."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.core import sigutils

from drykernel.targets.gpu.numba_cuda.host import allocation
from drykernel.targets.gpu.numba_cuda.ufuncs import kernels, reduction, shapes
from drykernel.targets.gpu.numba_cuda.ufuncs.kernels import Array, DType, Function, Role, Stream


class ElementwiseUFunc(kernels.UFunc):
    def __init__(
        self,
        function: Function,
        identity: object = None,
        cache: bool = False,
        targetoptions: dict[str, object] | None = None,
    ) -> None:
        super().__init__(function, identity, cache)
        for option in targetoptions or ():
            if option != "nopython":
                raise KeyError(
                    f"Unrecognized options. cuda vectorize target does not support option: '{option}'"
                )
            warnings.warn("nopython kwarg for cuda target is redundant", RuntimeWarning, stacklevel=2)
        self.functions: dict[tuple[DType, ...], tuple[DType, Function]] = {}
        """The result's type and the device function, by the types of the arguments."""

    def add(self, signature: Any) -> None:
        args, result = sigutils.normalize_signature(signature)
        core = self._device_function(signature)
        result = result or core.overloads[args].signature.return_type
        self.functions[tuple(map(kernels.element_dtype, args))] = (kernels.element_dtype(result), core)

    def __call__(self, *args: Any, out: Array | None = None, stream: Stream = 0, **others: object) -> Array:
        if others:
            warnings.warn(f"unrecognized keywords: {', '.join(others)}", stacklevel=2)
        inputs = [arg if _is_scalar(arg) else kernels.as_array(arg) for arg in args]
        dtypes = self._choose_types(inputs)
        result_dtype, core = self.functions[dtypes]
        pairs = zip(inputs, dtypes, strict=True)
        arrays = [np.array([each], dtype) if _is_scalar(each) else each for each, dtype in pairs]
        shape = shapes.broadcast([array.shape for array in arrays])

        into_device = kernels.is_device_array(out)
        if out is not None:
            out = kernels.as_array(out)
            _check_output(out, shape, None if into_device else result_dtype)
        if into_device:
            result = kernels.as_array(out)
            result = result if result.shape == shape else result.reshape(shape)
        else:
            result = allocation.device_array(shape, result_dtype, stream=stream)
        operands = [(kernels.on_device(array, stream), Role.ARGUMENT, 0) for array in arrays]
        kernels.launch(core, shape, [*operands, (kernels.on_device(result, stream), Role.RESULT, 0)], stream)

        if into_device or (out is None and any(map(kernels.is_device_array, arrays))):
            return result
        if out is not None and out.shape != shape:
            return kernels.to_host(result.reshape(out.shape), out, stream).reshape(shape)
        return kernels.to_host(result, out, stream)

    def reduce(self, arg: Array, stream: Stream = 0) -> Any:
        """Fold a one-dimensional array into a host scalar."""
        # numba-cuda asserts these two.
        if self.py_func.__code__.co_argcount != 2:
            raise AssertionError("must be a binary ufunc")
        if arg.ndim != 1:
            raise AssertionError("must use 1d array")
        if arg.size == 0:
            raise TypeError("Reduction on an empty array.")
        if arg.size == 1:
            return arg[0]
        _, core = self.functions[self._choose_types([arg, arg])]
        return kernels.to_host(reduction.fold(core, arg, None, stream), None, stream)[0]

    def _choose_types(self, inputs: Sequence[Any]) -> tuple[DType, ...]:
        """Scalars take the type that the arrays' signature has for them, unless their own fits one."""
        if len(inputs) != (expected := self.py_func.__code__.co_argcount):
            raise TypeError(f"{self.__name__} takes {expected} positional arguments, not {len(inputs)}")
        own = tuple(np.asarray(each).dtype if _is_scalar(each) else each.dtype for each in inputs)
        if own in self.functions:
            return own
        arrays = [position for position, each in enumerate(inputs) if not _is_scalar(each)]
        matches = [dtypes for dtypes in self.functions if all(dtypes[i] == own[i] for i in arrays)]
        if not matches:
            raise TypeError(
                "No matching version.  GPU ufunc requires array arguments to have the exact types.  "
                f"{self.__name__} has no signature for ({', '.join(map(str, own))})."
            )
        if len(matches) > 1:
            raise TypeError(
                "Failed to resolve ufunc due to ambiguous signature. "
                "Give its scalars types, such as np.float32(1)."
            )
        return matches[0]


def _is_scalar(value: object) -> bool:
    return isinstance(value, int | float | complex | np.number)


def _check_output(out: Array, shape: kernels.Shape, dtype: DType | None) -> None:
    if out.size != np.prod(shape):
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if dtype is not None and out.dtype != dtype:
        raise TypeError(f"out holds {out.dtype}, but the result is {dtype}")
