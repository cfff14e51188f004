"""The device list and its one context, as `numba.cuda` presents them."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from drykernel.core.errors import InvalidInputError
from drykernel.core.session import current_session
from drykernel.targets.gpu.arch import MAX_BLOCK_THREADS, WARP_SIZE
from drykernel.targets.gpu.attributes import attributes_of, device_name
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.numba_cuda.host import streams
from drykernel.targets.gpu.numba_cuda.host.pointers import MemoryInfo, MemoryPointer
from drykernel.targets.gpu.numba_cuda.host.settings import refuse

_CUDA_VERSION = (13, 0)
_Function = TypeVar("_Function")


class Device:
    """The modelled GPU. Names in capitals, such as `WARP_SIZE`, are the driver's device attributes."""

    id = 0
    uuid = "GPU-00000000-0000-0000-0000-000000000000"
    supports_float16 = True

    @property
    def name(self) -> str:
        return device_name(current_device().arch)

    @property
    def compute_capability(self) -> tuple[int, int]:
        return current_device().arch.compute_capability

    @property
    def supports_bfloat16(self) -> bool:
        return self.compute_capability >= (8, 0)

    @property
    def supports_fp8(self) -> bool:
        return self.compute_capability >= (8, 9)

    def __getattr__(self, name: str) -> int:
        value = attributes_of(current_device().arch).get(name) if name.isupper() else None
        if value is None:
            raise AttributeError(f"the modelled device has no attribute {name!r}")
        return value

    def __repr__(self) -> str:
        return f"<CUDA device {self.id} '{self.name}'>"

    # `with cuda.gpus[0]:` selects a device, and this is the only one.
    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        return None

    def get_device_identity(self) -> dict[str, int]:
        return {
            name.lower(): getattr(self, name) for name in ("PCI_DOMAIN_ID", "PCI_BUS_ID", "PCI_DEVICE_ID")
        }

    def get_primary_context(self) -> Context:
        return _context

    def reset(self) -> None:
        current_device().reset()


class _DeviceList(list[Device]):
    @property
    def current(self) -> Device:
        return self[0]

    @property
    def lst(self) -> list[Device]:
        return list(self)

    def __str__(self) -> str:
        return ", ".join(f"<Managed Device {device.id}>" for device in self)


gpus = _DeviceList([Device()])


class _Deallocations:
    """Numba's list of deferred frees. Here memory is freed when nothing can use it any more."""

    def __len__(self) -> int:
        return 0

    def clear(self) -> None:
        current_device().run_queued()


class Context:
    device = gpus[0]
    handle = 1
    deallocations = _Deallocations()

    synchronize = staticmethod(streams.synchronize)
    create_stream = staticmethod(streams.stream)
    create_external_stream = staticmethod(streams.external_stream)
    create_event = staticmethod(streams.event)
    get_default_stream = staticmethod(streams.default_stream)
    get_legacy_default_stream = staticmethod(streams.legacy_default_stream)
    get_per_thread_default_stream = staticmethod(streams.per_thread_default_stream)

    def __repr__(self) -> str:
        return f"<CUDA context {self.handle} of device {self.device.id}>"

    @property
    def memory_manager(self) -> Context:
        return self

    def reset(self) -> None:
        self.device.reset()

    def get_memory_info(self) -> MemoryInfo:
        with current_device() as device:
            device.run_queued()
            total = device.arch.memory_bytes
            return MemoryInfo(total - device.allocator.device_bytes, total)

    def memalloc(self, bytesize: int) -> MemoryPointer:
        return MemoryPointer(current_device().allocate(bytesize), 0, bytesize)

    def defer_cleanup(self) -> contextlib.AbstractContextManager[None]:
        return defer_cleanup()

    def can_access_peer(self, peer_device: int) -> bool:
        return False

    def get_active_blocks_per_multiprocessor(
        self, func: Any, blocksize: int, memsize: int, flags: object = None
    ) -> int:
        static_bytes = getattr(func, "shared_mem_per_block", 0)
        return current_device().arch.blocks_on_one_sm(blocksize, static_bytes + memsize)

    def get_max_potential_block_size(
        self, func: Any, b2d_func: Any, memsize: int, blocksizelimit: int, flags: object = None
    ) -> tuple[int, int]:
        """The grid and block sizes that fill the device best."""

        def blocks(size: int) -> int:
            shared_bytes = b2d_func(size) if callable(b2d_func) else memsize
            return self.get_active_blocks_per_multiprocessor(func, size, shared_bytes)

        largest = min(blocksizelimit or MAX_BLOCK_THREADS, MAX_BLOCK_THREADS)
        best = max(range(largest, 0, -WARP_SIZE), key=lambda size: size * blocks(size))
        return blocks(best) * current_device().arch.num_sms, best

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("create_module", "mem", "enable_peer")) or "ipc" in name:
            return functools.partial(_refuse_call, f"`Context.{name}`")
        raise AttributeError(f"'Context' object has no attribute {name!r}")


def _refuse_call(feature: str, *args: object, **kwargs: object) -> None:
    raise refuse(feature)


_context = Context()


def current_context(devnum: int | None = None) -> Context:
    return gpus[int(devnum or 0)].get_primary_context()


def require_context(function: _Function) -> _Function:
    """The context always exists."""
    return function


def select_device(device_id: int) -> Device:
    return gpus[int(device_id)]


def get_current_device() -> Device:
    return gpus[0]


def list_devices() -> list[Device]:
    return gpus


def close() -> None:
    """Destroy the context. Any later use of its arrays is a use after free."""
    gpus[0].reset()


def detect() -> bool:
    device = gpus[0]
    major, minor = device.compute_capability
    sys.stdout.write(
        "Found 1 CUDA devices\n"
        f"id {device.id}    {device.name:>20} {'[SUPPORTED]':>40}\n"
        f"{'Compute Capability':>40}: {major}.{minor}\n"
        f"{'UUID':>40}: {device.uuid}\n"
        "Summary:\n\t1/1 devices are supported\n"
    )
    return True


def is_available() -> bool:
    return True


def is_supported_version() -> bool:
    return True


def cuda_error() -> None:
    """The error that the driver's start gave. There never is one."""


def is_float16_supported() -> bool:
    return gpus[0].supports_float16


def is_bfloat16_supported() -> bool:
    return gpus[0].supports_bfloat16


def is_fp8_supported() -> bool:
    return gpus[0].supports_fp8


def defer_cleanup() -> contextlib.AbstractContextManager[None]:
    """Frees never stall this device, so there is nothing to defer."""
    return contextlib.nullcontext()


def profile_start() -> None:
    """As on a device with no profiler attached, the markers do nothing."""
    with contextlib.suppress(InvalidInputError):
        current_session().note("the program asks for a profile, but a CPU model has no device profiler")


def profile_stop() -> None:
    profile_start()


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    profile_start()
    yield
    profile_stop()


def get_version() -> tuple[int, int]:
    return _CUDA_VERSION


class _Library:
    """The driver or the runtime. Their own entry points, such as `cuMemAlloc`, are refused."""

    is_available = True
    initialization_error = None
    get_version = staticmethod(get_version)
    is_supported_version = staticmethod(is_supported_version)

    def get_device_count(self) -> int:
        return len(gpus)

    def get_device(self, devnum: int = 0) -> Device:
        return gpus[devnum]

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("cu"):
            return functools.partial(_refuse_call, f"calling the driver directly (`{name}`)")
        raise AttributeError(name)


driver = runtime = _Library()
