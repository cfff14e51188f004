"""Program descriptors, and `generic_op`, which runs one."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from pathlib import Path
from typing import Any, ClassVar

from drykernel import cxx
from drykernel.core.spans import Span, caller_span
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.host.ttnn.cores import CoreCoord, CoreRangeSet, coords_of
from drykernel.targets.tenstorrent.host.ttnn.devices import machine_of
from drykernel.targets.tenstorrent.host.ttnn.refusals import refuse
from drykernel.targets.tenstorrent.host.ttnn.specs import DataType, Tile
from drykernel.targets.tenstorrent.host.ttnn.tensors import Tensor, buffer_of
from drykernel.targets.tenstorrent.machine import build, program

MathFidelity = IntEnum("MathFidelity", {"LoFi": 0, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4})
UnpackToDestMode = Enum("UnpackToDestMode", ["UnpackToDestFp32", "Default"])
DataMovementProcessor = IntEnum("DataMovementProcessor", {"RISCV_0": 0, "RISCV_1": 1})
NOC = IntEnum("NOC", {"NOC_0": 0, "NOC_1": 1, "RISCV_0_default": 0, "RISCV_1_default": 1})
NOC_MODE = IntEnum("NOC_MODE", {"DM_DEDICATED_NOC": 0, "DM_DYNAMIC_NOC": 1})
CoreType = Enum("CoreType", ["WORKER", "ETH"])
KernelBuildOptLevel = Enum("KernelBuildOptLevel", ["O1", "O2", "O3", "O0", "Os", "Ofast", "Oz"])
SourceType = Enum("SourceType", ["FILE_PATH", "SOURCE_CODE"])


def _words(values: Iterable[Any], what: str) -> list[int]:
    try:
        words = [operator.index(value) for value in values]
    except TypeError:
        raise TypeError(f"{what} must be a list of whole numbers, not {values!r:.80}") from None
    for word in words:
        if not 0 <= word < 1 << 32:
            raise TypeError(f"{what} are unsigned 32-bit words, and {word} is none")
    return words


class _Column(defaultdict[int, list[int]]):
    def __setitem__(self, y: int, values: Iterable[int]) -> None:
        super().__setitem__(y, _words(values, "run-time arguments"))

    def __missing__(self, y: int) -> list[int]:
        self[y] = []
        return self[y]


class RuntimeArgs:
    """Filled as `args[x][y] = words`."""

    def __init__(self) -> None:
        self._columns: defaultdict[int, _Column] = defaultdict(_Column)

    def __getitem__(self, x: int) -> _Column:
        return self._columns[x]

    def __iter__(self) -> Iterator[tuple[CoreCoord, list[int]]]:
        return (
            (CoreCoord(x, y), words) for x, column in self._columns.items() for y, words in column.items()
        )

    def __len__(self) -> int:
        return sum(map(len, self._columns.values()))

    def append(self, coord: CoreCoord, values: Iterable[int]) -> None:
        x, y = coord
        self[x][y] = values

    def to_list(self) -> list[tuple[CoreCoord, list[int]]]:
        return list(self)

    def clear(self) -> None:
        self._columns.clear()


def _copied(given: Any) -> RuntimeArgs:
    copy = RuntimeArgs()
    for number, entry in enumerate(given):
        if isinstance(entry, tuple) or (len(entry) == 2 and isinstance(entry[0], CoreCoord)):
            copy.append(*entry)
        else:  # The older form: lists by x, then by y.
            for y, words in enumerate(entry):
                copy[number][y] = words
    return copy


class TensorAccessorArgs:
    def __init__(self, tensor: Tensor) -> None:
        self._buffer = buffer_of(tensor)

    def get_compile_time_args(self) -> list[int]:
        return self._buffer.accessor_args(with_page_size=True)

    def get_common_runtime_args(self) -> list[int]:
        return []


@dataclass
class ReaderConfigDescriptor:
    pass


@dataclass
class WriterConfigDescriptor:
    pass


@dataclass
class DataMovementConfigDescriptor:
    processor: DataMovementProcessor = DataMovementProcessor.RISCV_0
    noc: NOC = NOC.NOC_0
    noc_mode: NOC_MODE = NOC_MODE.DM_DEDICATED_NOC


@dataclass
class ComputeConfigDescriptor:
    math_fidelity: MathFidelity = MathFidelity.HiFi4
    math_approx_mode: bool = False
    fp32_dest_acc_en: bool = False
    dst_full_sync_en: bool = False
    bfp8_pack_precise: bool = False
    unpack_to_dest_mode: list[UnpackToDestMode] = field(default_factory=list)


def _config(given: object) -> program.DataMovementConfig | program.ComputeConfig:
    match given:
        case ReaderConfigDescriptor():
            return program.READER
        case WriterConfigDescriptor():
            return program.WRITER
        case DataMovementConfigDescriptor():
            return program.DataMovementConfig(int(given.processor), int(given.noc), bool(given.noc_mode))
        case ComputeConfigDescriptor():
            modes = enumerate(given.unpack_to_dest_mode)
            return program.ComputeConfig(
                int(given.math_fidelity),
                given.fp32_dest_acc_en,
                given.dst_full_sync_en,
                frozenset(index for index, mode in modes if mode is UnpackToDestMode.UnpackToDestFp32),
                given.bfp8_pack_precise,
                given.math_approx_mode,
            )
    raise TypeError(
        f"a kernel's `config` is a Reader, Writer, DataMovement or ComputeConfigDescriptor, not {given!r}"
    )


@dataclass
class KernelDescriptor:
    kernel_source: str = ""
    source_type: SourceType = SourceType.FILE_PATH
    core_ranges: CoreRangeSet = field(default_factory=CoreRangeSet)
    compile_time_args: Sequence[int] = ()
    named_compile_time_args: Sequence[tuple[str, int]] = ()
    defines: Sequence[tuple[str, str]] = ()
    runtime_args: Any = ()
    common_runtime_args: Sequence[int] = ()
    opt_level: KernelBuildOptLevel | None = None
    config: object = None
    span: Span | None = field(default_factory=caller_span, init=False, repr=False, compare=False)
    SourceType: ClassVar[Any] = SourceType

    def __post_init__(self) -> None:
        # As in the vendor's bindings, later changes to the caller's lists do not reach the descriptor.
        self.compile_time_args = _words(self.compile_time_args, "compile-time arguments")
        self.common_runtime_args = _words(self.common_runtime_args, "common run-time arguments")
        self.runtime_args = _copied(self.runtime_args)


def _kernel(given: KernelDescriptor) -> program.Kernel:
    if given.source_type is SourceType.SOURCE_CODE:
        source = cxx.source_from_text(given.kernel_source, "kernel.cpp", given.span)
    else:
        near = [Path(given.span.file).parent] if given.span else []
        source = build.find_kernel(str(given.kernel_source), given.span, near=near)
    cores, named = coords_of(given.core_ranges), dict(given.named_compile_time_args)
    arguments = {(core.x, core.y): words for core, words in _copied(given.runtime_args)}
    return program.Kernel(
        source,
        cores,
        _config(given.config),
        tuple(_words(given.compile_time_args, "compile-time arguments")),
        dict(zip(named, _words(named.values(), "named compile-time arguments"), strict=True)),
        {name: str(value) for name, value in dict(given.defines).items()},
        {core: arguments[core] for core in cores if core in arguments},
        _words(given.common_runtime_args, "common run-time arguments"),
        given.span,
    )


class TileDescriptor:
    def __init__(self, height: int | Tile = 32, width: int = 32, transpose: bool = False) -> None:
        tile = height if isinstance(height, Tile) else Tile((height, width), transpose)
        self.height, self.width = tile.tile_shape


@dataclass
class CBFormatDescriptor:
    buffer_index: int = 0
    data_format: DataType | DataFormat = DataType.FLOAT32
    page_size: int = 0
    tile: TileDescriptor | None = None


@dataclass
class CBDescriptor:
    total_size: int = 0
    core_ranges: CoreRangeSet = field(default_factory=CoreRangeSet)
    format_descriptors: Sequence[CBFormatDescriptor] = ()
    tensor: Tensor | None = field(default=None, init=False, repr=False)
    address_offset: int = field(default=0, init=False)
    span: Span | None = field(default_factory=caller_span, init=False, repr=False, compare=False)


def cb_descriptor_from_sharded_tensor(
    cb_index: int,
    tensor: Tensor,
    address_offset: int = 0,
    total_size: int = 0,
    core_ranges: CoreRangeSet | None = None,
) -> CBDescriptor:
    buffer, shards = buffer_of(tensor), tensor.memory_config().shard_spec
    if shards is None or buffer.sharding is None:
        raise RuntimeError("`cb_descriptor_from_sharded_tensor` needs a sharded tensor")
    page = CBFormatDescriptor(cb_index, tensor.dtype, buffer.stride_bytes, TileDescriptor(tensor.tile))
    size = total_size or math.prod(buffer.sharding.shard_pages) * buffer.stride_bytes
    descriptor = CBDescriptor(size, core_ranges or shards.grid, [page])
    descriptor.tensor, descriptor.address_offset = tensor, address_offset
    return descriptor


def _circular_buffer(given: CBDescriptor) -> program.CircularBufferSpec:
    formats = {}
    for each in given.format_descriptors:
        if not isinstance(each.data_format, DataType | DataFormat):
            raise TypeError(f"`data_format` is a ttnn type such as ttnn.bfloat16, not {each.data_format!r}")
        index, page_bytes = _words([each.buffer_index, each.page_size], "`buffer_index` and `page_size`")
        tile = each.tile or TileDescriptor()
        formats[index] = program.PageFormat(
            DataFormat(each.data_format.value), page_bytes, (tile.height, tile.width)
        )
    size, offset = _words([given.total_size, given.address_offset], "`total_size` and `address_offset`")
    over = None if given.tensor is None else buffer_of(given.tensor)
    return program.CircularBufferSpec(coords_of(given.core_ranges), size, formats, over, offset, given.span)


@dataclass
class SemaphoreDescriptor:
    id: int = 0
    core_type: CoreType = CoreType.WORKER
    core_ranges: CoreRangeSet = field(default_factory=CoreRangeSet)
    initial_value: int = 0
    span: Span | None = field(default_factory=caller_span, init=False, repr=False, compare=False)


def _semaphore(given: SemaphoreDescriptor) -> program.SemaphoreSpec:
    if given.core_type is not CoreType.WORKER:
        refuse("a semaphore on an Ethernet core")
    number, value = _words([given.id, given.initial_value], "a semaphore's `id` and `initial_value`")
    return program.SemaphoreSpec(number, coords_of(given.core_ranges), value, given.span)


@dataclass
class ProgramDescriptor:
    kernels: Sequence[KernelDescriptor] = field(default_factory=list)
    semaphores: Sequence[SemaphoreDescriptor] = field(default_factory=list)
    cbs: Sequence[CBDescriptor] = field(default_factory=list)


def _each(items: Sequence[Any], kind: type, what: str) -> Sequence[Any]:
    if not all(isinstance(item, kind) for item in items):
        raise TypeError(f"`{what}` must be a list of ttnn.{kind.__name__}")
    return items


def generic_op(io_tensors: Sequence[Tensor], program_descriptor: ProgramDescriptor) -> Tensor:
    """Runs the program, and returns the last tensor, which is by custom its output."""
    if not isinstance(program_descriptor, ProgramDescriptor):
        raise TypeError(
            f"`generic_op` takes a ttnn.ProgramDescriptor, not {type(program_descriptor).__name__}"
        )
    if not io_tensors:
        raise RuntimeError("`generic_op` needs its input and output tensors")
    span = caller_span()
    for tensor in io_tensors:
        title = buffer_of(tensor).title
        machine_of(tensor.device()).check_open(f"{title} is used", span)
    described = program.Program(
        [_kernel(each) for each in _each(program_descriptor.kernels, KernelDescriptor, "kernels")],
        [_circular_buffer(each) for each in _each(program_descriptor.cbs, CBDescriptor, "cbs")],
        [
            _semaphore(each)
            for each in _each(program_descriptor.semaphores, SemaphoreDescriptor, "semaphores")
        ],
        accessor_page_sizes=True,
    )
    machine_of(io_tensors[0].device()).queue.launch(described, span)
    return io_tensors[-1]
