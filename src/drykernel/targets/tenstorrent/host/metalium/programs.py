"""Requests that build programs and enqueue them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from drykernel import cxx
from drykernel.core.findings import Kind
from drykernel.core.memory import address_of
from drykernel.core.wording import counted
from drykernel.cxx import Fiber
from drykernel.targets.tenstorrent.arch import Coord, coord_text
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.host.metalium.devices import Devices
from drykernel.targets.tenstorrent.host.metalium.handles import Handles, cores_of, request, stop, words_in
from drykernel.targets.tenstorrent.machine import build
from drykernel.targets.tenstorrent.machine.program import (
    CircularBufferSpec,
    ComputeConfig,
    DataMovementConfig,
    Kernel,
    PageFormat,
    Program,
    SemaphoreSpec,
)

_UNPACK_TO_DEST_FP32 = 0


class _Arguments:
    """Run-time arguments that C++ may change in place, through the `RuntimeArgsData` that `record` is."""

    def __init__(self) -> None:
        self.words = np.empty(0, np.uint32)
        self.record = np.zeros(2, np.uint64)

    def set(self, fiber: Fiber, data: bytes, whose: str) -> None:
        words = np.frombuffer(data, np.uint32)
        if self.words.size == 0:
            self.words = words.copy()
            self.record[:] = address_of(self.words), words.size
        elif self.words.size == words.size:
            self.words[:] = words
        else:
            message = (
                f"{whose} has {counted(self.words.size, 'run-time argument')}, and is now given {words.size}"
            )
            stop(fiber, Kind.INVALID_LAUNCH, message, "their values may change, but not their number")


@dataclass
class _Draft:
    program: Program
    arguments: dict[tuple[int, Coord | None], _Arguments] = field(default_factory=dict)
    """By kernel and core. The common ones have no core."""

    def arguments_of(self, kernel: int, core: Coord | None) -> _Arguments:
        return self.arguments.setdefault((kernel, core), _Arguments())


class Programs:
    def __init__(self, devices: Devices, host: cxx.Program) -> None:
        self._devices = devices
        self._host = host
        self._drafts = Handles[_Draft](
            "`Program`",
            "a `Program` is used after it was moved from",
            "finish it before `add_program`, or reach it through `workload.get_programs()`",
        )

    @request
    def create_program(self, _: Fiber) -> int:
        return self._drafts.add(_Draft(Program(include_dirs=self._host.include_dirs)))

    @request
    def destroy_program(self, _: Fiber, handle: int) -> None:
        self._drafts.drop(handle)

    @request
    def create_data_movement_kernel(
        self,
        fiber: Fiber,
        handle: int,
        source: str,
        is_code: int,
        ranges: bytes,
        words: bytes,
        *settings: int,
    ) -> int:
        processor, noc, noc_mode = settings
        config = DataMovementConfig(processor, noc, bool(noc_mode))
        return self._add_kernel(fiber, handle, self._source(fiber, source, is_code), ranges, words, config)

    @request
    def create_compute_kernel(
        self,
        fiber: Fiber,
        handle: int,
        source: str,
        is_code: int,
        ranges: bytes,
        words: bytes,
        fidelity: int,
        fp32_dest: int,
        full_sync: int,
        unpack_modes: bytes,
        precise: int,
        approximate: int,
    ) -> int:
        to_dest = frozenset(index for index, mode in enumerate(unpack_modes) if mode == _UNPACK_TO_DEST_FP32)
        config = ComputeConfig(
            fidelity, bool(fp32_dest), bool(full_sync), to_dest, bool(precise), bool(approximate)
        )
        return self._add_kernel(fiber, handle, self._source(fiber, source, is_code), ranges, words, config)

    @request
    def define(self, fiber: Fiber, handle: int, number: int, name: str, value: str) -> None:
        kernel = self._kernel(fiber, handle, number)
        kernel.defines = {**kernel.defines, name: value}

    @request
    def name_compile_arg(self, fiber: Fiber, handle: int, number: int, name: str, value: int) -> None:
        kernel = self._kernel(fiber, handle, number)
        kernel.named_compile_args = {**kernel.named_compile_args, name: value}

    @request
    def create_circular_buffer(
        self, fiber: Fiber, handle: int, ranges: bytes, size: int, indices: bytes, buffer: int
    ) -> int:
        rows = np.frombuffer(indices, np.uint32).reshape(-1, 4).tolist()
        try:
            formats = {
                index: PageFormat(DataFormat(number), page, (height, width))
                for index, (number, page, height, width) in enumerate(rows)
                if height
            }
        except ValueError as error:
            stop(fiber, Kind.INVALID_LAUNCH, str(error))
        over = self._devices.buffer(fiber, buffer) if buffer else None
        specs = self._drafts.get(fiber, handle).program.circular_buffers
        specs.append(CircularBufferSpec(cores_of(fiber, ranges), size, formats, over, span=fiber.span()))
        return len(specs)

    @request
    def resize_circular_buffer(self, fiber: Fiber, handle: int, number: int, size: int) -> None:
        self._circular_buffer(fiber, handle, number).size_bytes = size

    @request
    def resize_pages(self, fiber: Fiber, handle: int, number: int, index: int, size: int) -> None:
        formats = self._circular_buffer(fiber, handle, number).formats
        if index not in formats:
            stop(fiber, Kind.MISUSE, f"this circular buffer has no index {index}")
        formats[index] = replace(formats[index], page_bytes=size)

    @request
    def move_circular_buffer(self, fiber: Fiber, handle: int, number: int, buffer: int) -> None:
        self._circular_buffer(fiber, handle, number).buffer = self._devices.buffer(fiber, buffer)

    @request
    def create_semaphore(self, fiber: Fiber, handle: int, ranges: bytes, initial_value: int) -> int:
        program, cores = self._drafts.get(fiber, handle).program, cores_of(fiber, ranges)
        number = program.free_semaphore_id(cores)
        program.semaphores.append(SemaphoreSpec(number, cores, initial_value, fiber.span()))
        return number

    @request
    def set_runtime_args(self, fiber: Fiber, handle: int, number: int, ranges: bytes, words: bytes) -> None:
        kernel, draft = self._kernel(fiber, handle, number), self._drafts.get(fiber, handle)
        for core in cores_of(fiber, ranges):
            # Release builds of the vendor's library take arguments for cores that do not run the kernel.
            draft.arguments_of(number, core).set(fiber, words, f"`{kernel.name}` on core {coord_text(core)}")

    @request
    def set_common_runtime_args(self, fiber: Fiber, handle: int, number: int, words: bytes) -> None:
        kernel = self._kernel(fiber, handle, number)
        self._drafts.get(fiber, handle).arguments_of(number, None).set(fiber, words, f"`{kernel.name}`")

    @request
    def runtime_args(self, fiber: Fiber, handle: int, number: int, x: int, y: int) -> int:
        self._kernel(fiber, handle, number)
        return address_of(self._drafts.get(fiber, handle).arguments_of(number, (x, y)).record)

    @request
    def common_runtime_args(self, fiber: Fiber, handle: int, number: int) -> int:
        self._kernel(fiber, handle, number)
        return address_of(self._drafts.get(fiber, handle).arguments_of(number, None).record)

    @request
    def runtime_arg_past_end(self, fiber: Fiber, index: int, count: int) -> None:
        stop(fiber, Kind.OUT_OF_BOUNDS, f"run-time argument {index} is used, but only {count} are set")

    @request
    def enqueue_program(self, fiber: Fiber, queue: int, handle: int, blocking: int) -> None:
        device, draft = self._devices.device(fiber, queue), self._drafts.get(fiber, handle)
        for (number, core), arguments in draft.arguments.items():
            kernel = draft.program.kernels[number]
            if core is None:
                kernel.common_runtime_args = arguments.words.tolist()
            elif core in kernel.cores:
                kernel.runtime_args[core] = arguments.words.tolist()
        device.queue.launch(draft.program, fiber.span())
        if blocking:
            self._devices.wait(fiber, device)

    @request
    def enqueue_empty_workload(self, fiber: Fiber, queue: int) -> None:
        self._devices.device(fiber, queue).check_open("the command queue is used", fiber.span())
        stop(
            fiber, Kind.INVALID_LAUNCH, "the workload is enqueued with no program", "call `add_program` first"
        )

    def _source(self, fiber: Fiber, source: str, is_code: int) -> Path:
        if is_code:
            return cxx.source_from_text(source, "kernel.cpp", fiber.span())
        return build.find_kernel(source, fiber.span(), near=[file.parent for file in self._host.sources])

    def _add_kernel(
        self,
        fiber: Fiber,
        handle: int,
        source: Path,
        ranges: bytes,
        words: bytes,
        config: DataMovementConfig | ComputeConfig,
    ) -> int:
        kernels = self._drafts.get(fiber, handle).program.kernels
        kernels.append(
            Kernel(source, cores_of(fiber, ranges), config, tuple(words_in(words)), span=fiber.span())
        )
        return len(kernels) - 1

    def _kernel(self, fiber: Fiber, handle: int, number: int) -> Kernel:
        kernels = self._drafts.get(fiber, handle).program.kernels
        if number >= len(kernels):
            stop(
                fiber,
                Kind.MISUSE,
                f"the program has {counted(len(kernels), 'kernel')}, and none is number {number}",
            )
        return kernels[number]

    def _circular_buffer(self, fiber: Fiber, handle: int, number: int) -> CircularBufferSpec:
        specs = self._drafts.get(fiber, handle).program.circular_buffers
        if not 0 < number <= len(specs):
            stop(fiber, Kind.MISUSE, "the handle is none of this program's circular buffers")
        return specs[number - 1]
