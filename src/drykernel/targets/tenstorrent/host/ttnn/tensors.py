"""Tensors on the host and on the device, and the calls that make and move them.

A change of layout or placement of a device tensor, which ttnn makes with kernels of its own, goes through
the host here. PyTorch is imported only by `to_torch`.
"""

from __future__ import annotations

import importlib
import math
import weakref
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.core.session import active_sessions, current_session
from drykernel.core.spans import caller_span
from drykernel.targets.tenstorrent.host.elements import read_as
from drykernel.targets.tenstorrent.host.names import python_calls, variable_at
from drykernel.targets.tenstorrent.host.ttnn.devices import MeshDevice, machine_of
from drykernel.targets.tenstorrent.host.ttnn.refusals import Partial, refuse, refuse_options
from drykernel.targets.tenstorrent.host.ttnn.specs import (
    BufferType,
    DataType,
    Layout,
    MemoryConfig,
    Shape,
    TensorSpec,
    Tile,
)
from drykernel.targets.tenstorrent.machine.buffers import Buffer
from drykernel.targets.tenstorrent.machine.device import Device

_INFERRED = {
    "float64": "FLOAT32",
    "float16": "BFLOAT16",
    "int64": "UINT32",
    "int16": "UINT16",
    "bool": "UINT8",
}


class Tensor(Partial):
    """On the host it has its values, already rounded to its type. On the device it has a buffer."""

    spec: TensorSpec
    _values: NDArray[Any] | None = None
    _pad_value: float = 0
    _device: MeshDevice | None = None
    _buffer: Buffer | None = None

    def __init__(self, tensor: Any, *args: Any, **options: Any) -> None:
        """From an array, or from a flat list and a shape. The two forms order their arguments differently."""
        names = ["data_type", "device", "layout", "mem_config", "tile"]
        if isinstance(tensor, list):
            names = ["shape", "data_type", "layout", "device", "mem_config", "tile"]
        options.update(zip(names, args, strict=False))
        if isinstance(tensor, list):
            tensor = np.reshape(tensor, tuple(options.pop("shape")))
            if options.get("layout") is Layout.TILE:
                refuse("a `ttnn.Tensor` from a list that is already tiled")
        memory_config = options.pop("mem_config", None) or options.pop("memory_config", None)
        made = from_torch(tensor, options.pop("data_type", None), memory_config=memory_config, **options)
        vars(self).update(vars(made))

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def padded_shape(self) -> Shape:
        return self.spec.padded_shape

    @property
    def dtype(self) -> DataType:
        return self.spec.dtype

    @property
    def layout(self) -> Layout:
        return self.spec.layout

    @property
    def tile(self) -> Tile:
        return self.spec.tile

    @property
    def buffer_name(self) -> str:
        """What `drykernel.expect` knows it by."""
        return f"#{buffer_of(self).number}"

    def __repr__(self) -> str:
        values = self.to_numpy() if self._buffer is None else f"<in {self._buffer.title}>"
        return f"ttnn.Tensor({values}, shape={self.shape}, dtype={self.dtype}, layout={self.layout})"

    def get_dtype(self) -> DataType:
        return self.dtype

    def get_layout(self) -> Layout:
        return self.layout

    def get_tile(self) -> Tile:
        return self.tile

    def memory_config(self) -> MemoryConfig:
        return self.spec.memory_config

    def is_sharded(self) -> bool:
        return self.spec.memory_config.is_sharded()

    def device(self) -> MeshDevice | None:
        return self._device

    def volume(self) -> int:
        return math.prod(self.padded_shape)

    def logical_volume(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return max(self.dtype.value.bits // 8, 1)

    def is_allocated(self) -> bool:
        return self._buffer is None or not self._buffer.freed

    def buffer_address(self) -> int:
        if not self.is_allocated():
            raise RuntimeError("the tensor has been deallocated")
        return buffer_of(self).address

    def buffer_page_size(self) -> int:
        return buffer_of(self).page_bytes

    def buffer_aligned_page_size(self) -> int:
        return buffer_of(self).stride_bytes

    def buffer_num_pages(self) -> int:
        return buffer_of(self).num_pages

    def deallocate(self, force: bool = False) -> None:
        if self._buffer is not None:
            machine_of(self._device).free(self._buffer, caller_span())

    def to(self, target: Layout | MeshDevice, mem_config: MemoryConfig | None = None) -> Tensor:
        return to_layout(self, target) if isinstance(target, Layout) else to_device(self, target, mem_config)

    def cpu(self, blocking: bool = True, cq_id: int | None = None) -> Tensor:
        refuse_options("from_device", cq_id=cq_id)
        if not blocking:
            refuse("`blocking=False` of `ttnn.from_device`")
        return _on_host(self.spec, self.to_numpy()) if self._buffer else self

    def to_numpy(self) -> NDArray[Any]:
        """NumPy has no bfloat16 and no block floats, so those come as float32."""
        if self._buffer is None:
            return np.array(self._values)
        queue, span, spec = machine_of(self._device).queue, caller_span(), self.spec
        values = np.empty(self.shape, np.float32 if "float" in spec.element else spec.element)
        if self.dtype.value.is_block_float:
            readback = queue.read(self._buffer, span)
        else:
            readback = queue.read(self._buffer, span, True, *read_as(spec.element, spec.logical), host=values)
        values[...] = spec.decoded(readback.data)
        return values

    def to_list(self) -> Any:
        return self.to_numpy().tolist()

    def to_torch(self) -> Any:
        return to_torch(self)

    def _upload(self, values: NDArray[Any], pad_value: float) -> None:
        data = self.spec.encoded(values, pad_value)
        machine_of(self._device).queue.write(buffer_of(self), data, caller_span())


def _refuse_operator(name: str) -> None:
    setattr(Tensor, f"__{name}__", lambda *_: refuse(f"the operator `__{name}__` of `ttnn.Tensor`"))


for _name in ("add", "sub", "mul", "truediv", "matmul"):
    _refuse_operator(_name)
    _refuse_operator(f"r{_name}")
for _name in ("neg", "lt", "le", "gt", "ge", "getitem", "setitem"):
    _refuse_operator(_name)


def buffer_of(tensor: Tensor) -> Buffer:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"a ttnn.Tensor is needed, not {type(tensor).__name__}")
    if tensor._buffer is None:
        raise RuntimeError("the tensor is on the host; move it with `ttnn.to_device`")
    return tensor._buffer


def _on_host(spec: TensorSpec, values: NDArray[Any], pad_value: float = 0) -> Tensor:
    tensor = Tensor.__new__(Tensor)
    tensor.spec, tensor._values, tensor._pad_value = spec, values, pad_value
    return tensor


class _Lease:
    """Frees a buffer along with the last tensor that has it."""

    def __init__(self, machine: Device, buffer: Buffer) -> None:
        weakref.finalize(self, _free, machine, buffer).atexit = False


def _free(machine: Device, buffer: Buffer) -> None:
    if active_sessions():
        machine.free(buffer, caller_span())


def _on_device(spec: TensorSpec, device: MeshDevice) -> Tensor:
    kind, machine, span = spec.memory_config.buffer_type, machine_of(device), caller_span()
    if kind not in (BufferType.DRAM, BufferType.L1):
        refuse(f"`ttnn.{kind}`")
    if 0 in spec.shape:
        refuse("an empty tensor on the device")
    size = math.prod(spec.pages) * spec.page_bytes
    buffer = machine.allocate(
        size, spec.page_bytes, kind is BufferType.DRAM, spec.sharding, span, variable_at(python_calls())
    )
    tensor = Tensor.__new__(Tensor)
    vars(tensor).update(spec=spec, _device=device, _buffer=buffer, _lease=_Lease(machine, buffer))
    return tensor


def _as_numpy(data: Any) -> tuple[NDArray[Any], str]:
    """The values, and the name of their type."""
    is_torch = type(data).__module__.partition(".")[0] == "torch"
    if str(getattr(data, "dtype", "")).endswith("bfloat16"):
        return np.asarray(data.detach().float() if is_torch else data, np.float32), "bfloat16"
    values = np.asarray(data.detach() if is_torch else data)
    return values, values.dtype.name


def from_torch(
    tensor: Any,
    dtype: DataType | None = None,
    *,
    spec: TensorSpec | None = None,
    tile: Tile | None = None,
    pad_value: float | None = None,
    layout: Layout | None = None,
    device: MeshDevice | None = None,
    memory_config: MemoryConfig | None = None,
    mesh_mapper: object = None,
    cq_id: int | None = None,
) -> Tensor:
    """It takes a NumPy array too."""
    refuse_options("from_torch", mesh_mapper=mesh_mapper, cq_id=cq_id)
    values, type_name = _as_numpy(tensor)
    if spec is None:
        if dtype is None:
            name = _INFERRED.get(type_name, type_name.upper())
            if name not in DataType.__members__:
                raise TypeError(f"ttnn has no type for {values.dtype}; give a `dtype`")
            dtype = DataType[name]
        tiled = dtype in (DataType.BFLOAT8_B, DataType.BFLOAT4_B)
        layout = layout or (Layout.TILE if tiled else Layout.ROW_MAJOR)
        spec = TensorSpec(Shape(values.shape), dtype, layout, memory_config or MemoryConfig(), tile or Tile())
    made = _on_host(spec, spec.decoded(spec.encoded(values, pad_value or 0)), pad_value or 0)
    return made if device is None else to_device(made, device, spec.memory_config)


def to_torch(tensor: Tensor, dtype: Any = None, **options: Any) -> Any:
    options.pop("device", None)
    refuse_options("to_torch", **options)
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        message = "`ttnn.to_torch` needs PyTorch; install it, or use the tensor's `to_numpy()`"
        raise current_session().refuse(InvalidInputError(message)) from None
    result = torch.from_numpy(tensor.to_numpy())
    natural = torch.bfloat16 if tensor.dtype is DataType.BFLOAT16 else result.dtype
    return result.to(dtype or natural)


def to_device(
    tensor: Tensor,
    device: MeshDevice,
    memory_config: MemoryConfig | None = None,
    *,
    queue_id: int | None = None,
) -> Tensor:
    refuse_options("to_device", queue_id=queue_id)
    if not isinstance(tensor, Tensor):
        raise TypeError(f"`to_device` takes a ttnn.Tensor, not {type(tensor).__name__}")
    if tensor.device() is device:
        return tensor
    moved = _on_device(replace(tensor.spec, memory_config=memory_config or tensor.spec.memory_config), device)
    moved._upload(tensor.to_numpy(), tensor._pad_value)
    return moved


def from_device(tensor: Tensor, blocking: bool = True, *, queue_id: int | None = None) -> Tensor:
    return tensor.cpu(blocking, queue_id)


def copy_host_to_device_tensor(host_tensor: Tensor, device_tensor: Tensor, cq_id: int | None = None) -> None:
    refuse_options("copy_host_to_device_tensor", cq_id=cq_id)
    for name in ("shape", "dtype", "layout"):
        if getattr(host_tensor, name) != getattr(device_tensor, name):
            raise RuntimeError(f"the host's tensor and the device's differ in their {name}")
    device_tensor._upload(host_tensor.to_numpy(), host_tensor._pad_value)


def _changed(tensor: Tensor, **changes: Any) -> Tensor:
    spec = replace(tensor.spec, **{name: value for name, value in changes.items() if value is not None})
    if spec == tensor.spec:
        return tensor
    return from_torch(tensor.to_numpy(), spec=spec, device=tensor.device())


def to_layout(
    tensor: Tensor, layout: Layout, dtype: DataType | None = None, memory_config: MemoryConfig | None = None
) -> Tensor:
    return _changed(tensor, layout=layout, dtype=dtype, memory_config=memory_config)


def to_memory_config(tensor: Tensor, memory_config: MemoryConfig, dtype: DataType | None = None) -> Tensor:
    return _changed(tensor, memory_config=memory_config, dtype=dtype)


def allocate_tensor_on_device(
    shape: Any,
    dtype: Any = None,
    layout: Any = None,
    mesh_device: Any = None,
    memory_config: MemoryConfig | None = None,
    *,
    device: Any = None,
) -> Tensor:
    """Its contents are undefined. The other form is `allocate_tensor_on_device(spec, device)`."""
    if isinstance(shape, TensorSpec):
        return _on_device(shape, dtype or mesh_device or device)
    return _on_device(
        TensorSpec(shape, dtype, layout, memory_config or MemoryConfig()), mesh_device or device
    )


def empty(
    shape: Any,
    dtype: DataType = DataType.BFLOAT16,
    layout: Layout = Layout.ROW_MAJOR,
    device: MeshDevice | None = None,
    memory_config: MemoryConfig | None = None,
) -> Tensor:
    return allocate_tensor_on_device(shape, dtype, layout, device, memory_config)


def empty_like(tensor: Tensor) -> Tensor:
    return allocate_tensor_on_device(tensor.spec, tensor.device())


def full(
    shape: Any,
    fill_value: float,
    dtype: DataType | None = None,
    layout: Layout | None = None,
    device: MeshDevice | None = None,
    memory_config: MemoryConfig | None = None,
) -> Tensor:
    values = np.full(tuple(shape), fill_value)
    return from_torch(
        values, dtype or DataType.BFLOAT16, layout=layout, device=device, memory_config=memory_config
    )


def zeros(shape: Any, *args: Any, **options: Any) -> Tensor:
    return full(shape, 0, *args, **options)


def ones(shape: Any, *args: Any, **options: Any) -> Tensor:
    return full(shape, 1, *args, **options)


def zeros_like(tensor: Tensor) -> Tensor:
    return from_torch(np.zeros(tensor.shape), spec=tensor.spec, device=tensor.device())


def deallocate(tensor: Tensor, force: bool = True) -> None:
    tensor.deallocate(force)
