"""A program as a host describes it: kernels, circular buffers and semaphores, each on some cores.

These are plain records. `validation` judges them when the program is enqueued.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from drykernel import cxx
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.arch import Coord
from drykernel.targets.tenstorrent.data_formats import DataFormat

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.buffers import Buffer


@dataclass(frozen=True)
class DataMovementConfig:
    processor: int = 0
    """0 is BRISC, 1 NCRISC."""
    noc: int = 0
    dynamic_noc: bool = False


READER = DataMovementConfig(processor=1, noc=0)
WRITER = DataMovementConfig(processor=0, noc=1)


@dataclass(frozen=True)
class ComputeConfig:
    math_fidelity: int = 4
    """As the vendor numbers it: LoFi 0, HiFi2 2, HiFi3 3, HiFi4 4."""
    fp32_dest_acc_en: bool = False
    dst_full_sync_en: bool = False
    unpack_to_dest_fp32: frozenset[int] = frozenset()
    """The CB indices whose mode is `UnpackToDestFp32`."""
    bfp8_pack_precise: bool = False
    math_approx_mode: bool = False


@dataclass(eq=False)
class Kernel:
    source: Path
    """From `build.find_kernel`, or `cxx.source_from_text`."""
    cores: tuple[Coord, ...]
    config: DataMovementConfig | ComputeConfig
    compile_args: tuple[int, ...] = ()
    named_compile_args: Mapping[str, int] = field(default_factory=dict)
    defines: Mapping[str, str] = field(default_factory=dict)
    runtime_args: dict[Coord, list[int]] = field(default_factory=dict)
    common_runtime_args: list[int] = field(default_factory=list)
    span: Span | None = None
    name: str = ""
    """What reports call it; by default the stem of its file's name, or without a file its job."""

    def __post_init__(self) -> None:
        if not self.name and cxx.is_from_text(self.source):
            if isinstance(self.config, ComputeConfig):
                self.name = "compute"
            else:
                by_processor = "ncrisc" if self.config.processor else "brisc"
                self.name = {READER: "reader", WRITER: "writer"}.get(self.config, by_processor)
        self.name = self.name or self.source.stem


@dataclass(frozen=True)
class PageFormat:
    """What one index of a circular buffer holds."""

    data_format: DataFormat
    page_bytes: int
    """0 if the host never set it."""
    tile: tuple[int, int] = (32, 32)


@dataclass(eq=False)
class CircularBufferSpec:
    """One stretch of L1, at the same address on all its cores. Its indices share it."""

    cores: tuple[Coord, ...]
    size_bytes: int
    formats: dict[int, PageFormat]
    buffer: Buffer | None = None
    """The L1 buffer that it is laid over, if any."""
    buffer_offset_bytes: int = 0
    span: Span | None = None


@dataclass(eq=False)
class SemaphoreSpec:
    id: int
    cores: tuple[Coord, ...]
    initial_value: int = 0
    span: Span | None = None


@dataclass(eq=False)
class Program:
    kernels: list[Kernel] = field(default_factory=list)
    circular_buffers: list[CircularBufferSpec] = field(default_factory=list)
    semaphores: list[SemaphoreSpec] = field(default_factory=list)
    include_dirs: tuple[Path, ...] = ()
    """Where kernels find headers, besides their own directory and `build.kernel_roots()`."""
    accessor_page_sizes: bool = False
    """Whether `TensorAccessorArgs` have the newer layout, whose second word is the page size."""

    def free_semaphore_id(self, cores: Collection[Coord]) -> int:
        """The lowest id that none of the cores uses."""
        wanted = set(cores)
        taken = {each.id for each in self.semaphores if not wanted.isdisjoint(each.cores)}
        return min(set(range(len(taken) + 1)) - taken)
