"""What programs get as `ttnn`: `generic_op` and the calls around it. All else is refused by name."""

# ruff: noqa: F401

from __future__ import annotations

from typing import Any

from drykernel.targets.tenstorrent.host.grids import TensorMemoryLayout
from drykernel.targets.tenstorrent.host.ttnn.cores import (
    CoreCoord,
    CoreGrid,
    CoreRange,
    CoreRangeSet,
    corerange_to_cores,
    grid_to_cores,
    num_cores_to_corerangeset,
    split_work_to_cores,
)
from drykernel.targets.tenstorrent.host.ttnn.descriptors import (
    NOC,
    NOC_MODE,
    CBDescriptor,
    CBFormatDescriptor,
    ComputeConfigDescriptor,
    CoreType,
    DataMovementConfigDescriptor,
    DataMovementProcessor,
    KernelBuildOptLevel,
    KernelDescriptor,
    MathFidelity,
    ProgramDescriptor,
    ReaderConfigDescriptor,
    RuntimeArgs,
    SemaphoreDescriptor,
    TensorAccessorArgs,
    TileDescriptor,
    UnpackToDestMode,
    WriterConfigDescriptor,
    cb_descriptor_from_sharded_tensor,
    generic_op,
)
from drykernel.targets.tenstorrent.host.ttnn.devices import (
    Arch,
    MeshDevice,
    MeshShape,
    close_device,
    get_arch_name,
    get_num_devices,
    manage_device,
    open_device,
    open_mesh_device,
    synchronize_device,
)
from drykernel.targets.tenstorrent.host.ttnn.refusals import missing
from drykernel.targets.tenstorrent.host.ttnn.specs import (
    BufferType,
    DataType,
    Layout,
    MemoryConfig,
    Shape,
    ShardOrientation,
    ShardSpec,
    ShardStrategy,
    TensorSpec,
    Tile,
    create_sharded_memory_config,
)
from drykernel.targets.tenstorrent.host.ttnn.tensors import (
    Tensor,
    allocate_tensor_on_device,
    copy_host_to_device_tensor,
    deallocate,
    empty,
    empty_like,
    from_device,
    from_torch,
    full,
    ones,
    to_device,
    to_layout,
    to_memory_config,
    to_torch,
    zeros,
    zeros_like,
)

__path__: list[str] = []
"""As a package, it has imports of its submodules refused by name."""

bfloat16, float32 = DataType.BFLOAT16, DataType.FLOAT32
bfloat8_b, bfloat4_b = DataType.BFLOAT8_B, DataType.BFLOAT4_B
uint8, uint16, uint32, int32 = DataType.UINT8, DataType.UINT16, DataType.UINT32, DataType.INT32
TILE_LAYOUT, ROW_MAJOR_LAYOUT = Layout.TILE, Layout.ROW_MAJOR
TILE_SIZE = 32
DRAM_MEMORY_CONFIG = MemoryConfig(buffer_type=BufferType.DRAM)
L1_MEMORY_CONFIG = MemoryConfig(buffer_type=BufferType.L1)

Device = MeshDevice
CreateDevice = open_device
CloseDevice = close_mesh_device = close_device
GetNumAvailableDevices = get_num_devices
as_tensor = from_torch
VectorUnpackToDestMode = VectorUInt32 = list


def tile_size(dtype: DataType) -> int:
    return Tile().get_tile_size(dtype)


def __getattr__(name: str) -> Any:
    raise missing("ttnn", name)
