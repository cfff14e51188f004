"""The calls of `numba.cuda` that make arrays."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.host_memory import HostBuffer
from drykernel.targets.gpu.numba_cuda.host.arrays import (
    DeviceNDArray,
    ManagedNDArray,
    MappedNDArray,
    auto_device,
    from_cuda_array_interface,
)
from drykernel.targets.gpu.numba_cuda.host.layout import Layout
from drykernel.targets.gpu.numba_cuda.host.naming import name_after_assignment, name_after_variable
from drykernel.targets.gpu.numba_cuda.host.pointers import host_bytes
from drykernel.targets.gpu.numba_cuda.host.watched import WatchedArray, watch


def to_device(obj: Any, stream: object = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None:
        to, is_new = auto_device(obj, stream, copy, user_explicit=True)
        if is_new:
            name_after_assignment(to.region, to.array, sys._getframe(1))
        return to
    if copy:
        to.copy_to_device(obj, stream=stream)
    return to


def device_array(
    shape: Any, dtype: DTypeLike = np.float64, strides: Any = None, order: str = "C", stream: object = 0
) -> DeviceNDArray:
    return _device_array(Layout.of(shape, strides, dtype, order), stream)


def device_array_like(ary: Any, stream: object = 0) -> DeviceNDArray:
    return _device_array(Layout.like(ary), stream)


def _device_array(layout: Layout, stream: object) -> DeviceNDArray:
    array = DeviceNDArray(layout.shape, layout.strides, layout.dtype, stream)
    name_after_assignment(array.region, array.array, sys._getframe(2))
    return array


def _host_array(layout: Layout, space: str, kind: type[WatchedArray], stream: object = 0) -> Any:
    buffer = current_device().host_memory.allocate(layout.size_bytes, space)
    array = watch(layout.over(buffer.region.storage), buffer, kind)
    name_after_assignment(buffer.region, np.asarray(array), sys._getframe(2))
    if stream:
        array.stream = stream
    return array


def pinned_array(shape: Any, dtype: DTypeLike = np.float64, strides: Any = None, order: str = "C") -> Any:
    return _host_array(Layout.of(shape, strides, dtype, order), "pinned", WatchedArray)


def pinned_array_like(ary: Any) -> Any:
    return _host_array(Layout.like(ary), "pinned", WatchedArray)


# `portable`, `wc` and `attach_global` affect only speed and other devices.
def mapped_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: object = 0,
    portable: bool = False,
    wc: bool = False,
) -> Any:
    return _host_array(Layout.of(shape, strides, dtype, order), "mapped", MappedNDArray, stream)


def mapped_array_like(ary: Any, stream: object = 0, portable: bool = False, wc: bool = False) -> Any:
    return _host_array(Layout.like(ary), "mapped", MappedNDArray, stream)


def managed_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: object = 0,
    attach_global: bool = True,
) -> Any:
    return _host_array(Layout.of(shape, strides, dtype, order), "managed", ManagedNDArray, stream)


@contextlib.contextmanager
def _registered(arrays: tuple[Any, ...], space: str) -> Iterator[list[HostBuffer]]:
    host_memory = current_device().host_memory
    with contextlib.ExitStack() as stack:
        buffers = []
        for array in arrays:
            buffers.append(host_memory.register(host_bytes(array), space))
            stack.callback(host_memory.unregister, buffers[-1])
            if type(array) is np.ndarray:
                name_after_variable(buffers[-1].region, array)
        yield buffers


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Pin the program's own arrays for the length of a `with` block."""
    with _registered(arylist, "pinned"):
        yield


@contextlib.contextmanager
def mapped(*arylist: Any, stream: object = 0) -> Iterator[Any]:
    """Map the program's own arrays for the length of a `with` block, and give device arrays over them."""
    with _registered(arylist, "mapped") as buffers:
        arrays = [
            DeviceNDArray.over(buffer.region, np.asarray(array), stream)
            for buffer, array in zip(buffers, arylist, strict=True)
        ]
        yield arrays[0] if len(arrays) == 1 else arrays


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    if not is_cuda_array(obj):
        raise TypeError("*obj* doesn't implement the cuda array interface.")
    return from_cuda_array_interface(obj.__cuda_array_interface__, obj, sync)


def is_cuda_array(obj: object) -> bool:
    return hasattr(obj, "__cuda_array_interface__")
