"""`cuda.reduce`.

Each launch folds runs of neighbouring elements, until one value is left. That is not the order that a
device uses, so a floating-point result can differ from a device's in its last bits.
"""

from __future__ import annotations

import functools
from typing import Any

from drykernel.targets.gpu.numba_cuda import dispatcher, intrinsics
from drykernel.targets.gpu.numba_cuda.host import allocation
from drykernel.targets.gpu.numba_cuda.ufuncs import kernels
from drykernel.targets.gpu.numba_cuda.ufuncs.kernels import Array, Function, Stream

_RUN_LENGTH = 32
_grid: Any = intrinsics.NAMESPACE["grid"]


class Reduce:
    """Makes a reduction of a binary function, which must be associative and commutative."""

    def __init__(self, functor: Function) -> None:
        if not callable(functor):
            raise TypeError(f"cuda.reduce needs a function of two values, not {functor!r}")
        self._core = dispatcher.jit(device=True)(getattr(functor, "py_func", functor))

    def __call__(
        self, arr: Array, size: int | None = None, res: Array | None = None, init: Any = 0, stream: Stream = 0
    ) -> Any:
        """Fold the first `size` elements and `init`. Returns the result, or stores it in `res[0]`."""
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        values = arr if size is None else arr[:size]
        init = arr.dtype.type(init)
        if values.size == 0:
            return init
        result = fold(self._core, values, init, stream)
        if res is None:
            return kernels.to_host(result, None, stream)[0]
        res[:1].copy_to_device(result, stream=stream)
        return None


def fold(core: Function, values: Array, init: Any, stream: Stream) -> Array:
    """A new device array of one element. `init` may be None."""
    values = kernels.on_device(values, stream)
    operand = values.dtype.type(0) if init is None else init
    while True:
        count = -(-values.size // _RUN_LENGTH)
        partials = allocation.device_array(count, values.dtype, stream=stream)
        with_init = count == 1 and init is not None
        kernels.for_each(_kernel(core), count, stream)(values, partials, operand, with_init)
        if count == 1:
            return partials
        values = partials


@functools.cache
def _kernel(core: Function) -> Function:
    def fold_runs(arr: Array, partials: Array, init: Any, with_init: bool) -> None:
        run = _grid(1)
        if run < partials.size:
            start = run * _RUN_LENGTH
            total = arr[start]
            for index in range(start + 1, min(start + _RUN_LENGTH, arr.size)):
                total = core(total, arr[index])
            partials[run] = core(total, init) if with_init else total

    return kernels.named_kernel(fold_runs, core.py_func.__name__)
