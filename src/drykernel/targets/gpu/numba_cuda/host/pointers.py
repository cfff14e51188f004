"""Untyped device memory, as an array's `gpu_data` exposes it, and the driver's copies of bytes."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drykernel.core.memory import Region, View
from drykernel.targets.gpu import copies
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.driver_errors import Status
from drykernel.targets.gpu.numba_cuda.host.streams import copy_stream_of


class MemoryInfo(NamedTuple):
    free: int
    total: int


class MemoryPointer:
    """`size` bytes of a region, from `offset_bytes` on."""

    __cuda_memory__ = True

    def __init__(self, region: Region, offset_bytes: int, size: int, owner: object = None) -> None:
        self.region = region
        self.offset_bytes = offset_bytes
        self.size = size
        self.owner = owner

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MemoryPointer) and self._extent == other._extent

    def __hash__(self) -> int:
        return hash(self._extent)

    @property
    def _extent(self) -> tuple[int, int]:
        return self.device_pointer, self.size

    @property
    def device_pointer(self) -> int:
        return self.region.address + self.offset_bytes if self.size else 0

    handle = device_pointer

    @property
    def device_pointer_value(self) -> int | None:
        return self.device_pointer or None

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.device_pointer)

    def view(self, start: int, stop: int | None = None) -> MemoryPointer:
        size = (self.size if stop is None else stop) - start
        if size < 0:
            raise RuntimeError("size cannot be negative")
        return MemoryPointer(self.region, self.offset_bytes + start, size, self.owner)

    def memset(self, byte: int, count: int | None = None, stream: object = 0) -> None:
        device_memset(self, byte, self.size if count is None else count, stream)

    def free(self) -> None:
        if self.region.freed_at is not None:
            raise RuntimeError("Freeing dead memory")
        current_device().free(self.region)


def is_device_memory(obj: object) -> bool:
    return bool(getattr(obj, "__cuda_memory__", False))


def require_device_memory(obj: object) -> None:
    if not is_device_memory(obj):
        raise TypeError("Not a CUDA memory object.")


def _pointer(obj: Any) -> MemoryPointer:
    require_device_memory(obj)
    pointer: MemoryPointer = getattr(obj, "gpu_data", obj)
    return pointer


def device_pointer(obj: object) -> int:
    return _pointer(obj).device_pointer


def device_ctypes_pointer(obj: object) -> ctypes.c_void_p:
    return ctypes.c_void_p(0) if obj is None else _pointer(obj).device_ctypes_pointer


def device_memory_size(devmem: object) -> int:
    return _pointer(devmem).size


def host_bytes(obj: Any) -> NDArray[np.uint8]:
    """The bytes of a contiguous host array or buffer, aliased."""
    if not isinstance(obj, np.ndarray):
        return np.frombuffer(obj, np.uint8)
    if not obj.flags.forc:
        raise ValueError("the array is not contiguous")
    return np.asarray(obj).ravel("K").view(np.uint8)


def host_memory_size(obj: object) -> int:
    return host_bytes(obj).size


def _first_bytes(storage: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    if not 0 <= size <= storage.size:
        with current_device() as device:
            what = f"{size:,} bytes are copied or set where there are only {storage.size:,}"
            raise device.misuse("cuMemcpy", Status.CUDA_ERROR_INVALID_VALUE, what)
    return storage[:size]


def _device_bytes(obj: object, size: int) -> View:
    pointer = _pointer(obj)
    return pointer.region.view(_first_bytes(pointer.region.storage[pointer.offset_bytes :], size))


def host_to_device(dst: object, src: object, size: int, stream: object = 0) -> None:
    copies.upload(_device_bytes(dst, size), _first_bytes(host_bytes(src), size), copy_stream_of(stream))


def device_to_host(dst: object, src: object, size: int, stream: object = 0) -> None:
    copies.download(_first_bytes(host_bytes(dst), size), _device_bytes(src, size), copy_stream_of(stream))


def device_to_device(dst: object, src: object, size: int, stream: object = 0) -> None:
    copies.copy_on_device(_device_bytes(dst, size), _device_bytes(src, size), copy_stream_of(stream))


def device_memset(dst: object, val: int, size: int, stream: object = 0) -> None:
    copies.fill(_device_bytes(dst, size), np.array(val & 0xFF, np.uint8), copy_stream_of(stream))
