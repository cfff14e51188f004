"""Opening and closing the one device."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from drykernel.core.session import current_session
from drykernel.core.spans import caller_span
from drykernel.targets.tenstorrent.arch import arch_named
from drykernel.targets.tenstorrent.host.ttnn.cores import CoreCoord, CoreGrid
from drykernel.targets.tenstorrent.host.ttnn.refusals import Partial, refuse, refuse_options
from drykernel.targets.tenstorrent.machine import build
from drykernel.targets.tenstorrent.machine.device import Device


class Arch(Enum):
    WORMHOLE_B0 = "wormhole"
    BLACKHOLE = "blackhole"


class MeshShape(tuple[int, ...]):
    def __new__(cls, *sizes: int) -> MeshShape:
        return super().__new__(cls, sizes[0] if isinstance(sizes[0], list | tuple) else sizes)


class MeshDevice(Partial):
    def __init__(self) -> None:
        self.machine = Device(None, caller_span())
        self.shape = MeshShape(1, 1)
        build.warm_up(self.machine.arch)

    @property
    def core_grid(self) -> CoreGrid:
        x, y = self.machine.arch.grid
        return CoreGrid(x=x, y=y)

    def id(self) -> int:
        return 0

    def get_num_devices(self) -> int:
        return 1

    def arch(self) -> Arch:
        return Arch(self.machine.arch.name)

    def compute_with_storage_grid_size(self) -> CoreCoord:
        return CoreCoord(self.machine.arch.grid)

    def dram_grid_size(self) -> CoreCoord:
        return CoreCoord(len(self.machine.arch.dram_banks), 1)

    def worker_core_from_logical_core(self, logical_core: CoreCoord) -> CoreCoord:
        x, y = logical_core
        if not self.machine.arch.has((x, y)):
            raise RuntimeError(
                f"core {logical_core} is off the grid of {self.compute_with_storage_grid_size()}"
            )
        return CoreCoord(self.machine.arch.virtual((x, y)))

    def enable_program_cache(self) -> None:
        """Kernels are always cached by their content, which a program cannot tell from no cache."""

    clear_program_cache = disable_and_clear_program_cache = enable_program_cache


def machine_of(device: object) -> Device:
    if not isinstance(device, MeshDevice):
        raise TypeError(f"`device` is what `ttnn.open_device` returns, not {type(device).__name__}")
    return device.machine


def open_device(
    device_id: int = 0,
    l1_small_size: int = 0,
    trace_region_size: int = 0,
    num_command_queues: int = 1,
    dispatch_core_config: object = None,
    worker_l1_size: int = 0,
) -> MeshDevice:
    """The regions and queues that the other arguments set aside are refused where they are used."""
    if device_id != 0:
        refuse(f"a machine with several devices (this opens device {device_id})")
    refuse_options("open_device", worker_l1_size=worker_l1_size)
    return MeshDevice()


def open_mesh_device(mesh_shape: MeshShape | None = None, **settings: int) -> MeshDevice:
    if mesh_shape is not None and math.prod(mesh_shape) != 1:
        refuse("a mesh of several devices")
    return open_device(0, **settings)


def close_device(device: MeshDevice) -> None:
    machine_of(device).close(caller_span())


@contextmanager
def manage_device(device_id: int) -> Iterator[MeshDevice]:
    device = open_device(device_id)
    try:
        yield device
    finally:
        close_device(device)


def synchronize_device(device: MeshDevice, cq_id: int | None = None) -> None:
    refuse_options("synchronize_device", cq_id=cq_id)
    machine_of(device).queue.finish(caller_span())


def get_num_devices() -> int:
    return 1


def get_arch_name() -> str:
    return Arch(arch_named(current_session().options.arch).name).name.lower()
