"""The block of bytes that carries a launch's arguments, and the types of those arguments.

It starts with the site of the launch. Then each scalar takes 8 bytes (a complex number two such slots), and
each array takes its address, shape and strides. `linker` generates the code that reads it.
"""

from __future__ import annotations

import enum
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import datamodel, dispatcher, types
from numba.core.typing.typeof import Purpose, typeof

from drykernel.targets.gpu.numba_cuda.compiler.functions import device_function

SLOT_BYTES = 8
_WORD = struct.Struct("=Q")
_DOUBLE = struct.Struct("=d")
_WORD_MASK = 2**64 - 1

Packer = Callable[[Any], bytes]

_array_types: dict[tuple[object, ...], types.Array] = {}


def type_of(value: Any) -> types.Type:
    """The type of an argument, once host arrays have been replaced by their copies on the device."""
    if type(value) is np.ndarray:
        flags = value.flags
        key = (value.dtype, value.dtype.isalignedstruct, value.ndim, flags.c_contiguous, flags.f_contiguous)
        if key not in _array_types:
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            _array_types[key] = types.Array(_item_type(value.dtype), value.ndim, layout)
        return _array_types[key]
    if type(value) is float:
        return types.float64
    if type(value) is int and -(2**63) <= value < 2**63:
        return types.int64
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(item) for item in value], type(value))
    if isinstance(value, np.generic) and value.dtype.name == "bfloat16":
        return _item_type(value.dtype)
    if isinstance(value, dispatcher.Dispatcher):
        value = device_function(value)
    return typeof(value, Purpose.argument)


def _item_type(dtype: np.dtype[Any]) -> types.Type:
    if dtype.name == "bfloat16":
        from drykernel.targets.gpu.numba_cuda.library.types import bfloat16

        return bfloat16
    return typeof(np.empty(0, dtype)).dtype


def device_size_bytes(argument_type: types.Type) -> int:
    """How much of a real device's parameter space an argument takes."""
    if isinstance(argument_type, types.Array):
        return 8 * (5 + 2 * int(argument_type.ndim))
    if isinstance(argument_type, types.BaseTuple):
        return sum(map(device_size_bytes, argument_type))
    return 1 if isinstance(argument_type, types.Boolean) else int(getattr(argument_type, "bitwidth", 64)) // 8


def packer(argument_type: types.Type) -> Packer | None:
    """None if a kernel cannot take such an argument."""
    if isinstance(argument_type, types.Array):
        layout = struct.Struct(f"=Q{2 * argument_type.ndim}q")
        return lambda array: layout.pack(_address(array), *array.shape, *array.strides)
    if isinstance(argument_type, types.Record):
        return lambda record: _WORD.pack(_address(record))
    if isinstance(argument_type, types.Boolean):
        return lambda value: _WORD.pack(bool(value))
    if isinstance(argument_type, types.Integer | types.CPointer):
        return _pack_integer
    if isinstance(argument_type, types.Complex):
        part = _float_packer(argument_type.underlying_float)
        return lambda value: part(value.real) + part(value.imag)
    if isinstance(argument_type, types.Number):
        return _float_packer(argument_type)
    if isinstance(argument_type, types.NPDatetime | types.NPTimedelta):
        return lambda value: _pack_integer(value.view(np.int64))
    if isinstance(argument_type, types.EnumMember):
        inner = packer(argument_type.dtype)
        return None if inner is None else lambda member: inner(member.value)
    if isinstance(argument_type, types.BaseTuple):
        return sequence_packer(list(argument_type))
    if isinstance(argument_type, types.Dispatcher | types.NoneType | types.TypeRef | types.NumberClass):
        return lambda value: b""
    members = members_of(argument_type)
    pack = None if members is None else sequence_packer(members)
    return None if pack is None else functools.partial(_pack_members, argument_type, pack)


def members_of(argument_type: types.Type) -> list[types.Type] | None:
    """The members of a struct type that the program has defined. None for any other type."""
    if type(argument_type).__module__.partition(".")[0] in ("numba", "drykernel"):
        return None
    try:
        model = datamodel.default_manager.lookup(argument_type)
    except KeyError:
        return None
    if not isinstance(model, datamodel.models.StructModel):
        return None
    return [model.get_type(position) for position in range(model.field_count)]


def _pack_members(argument_type: types.Type, pack: Packer, value: Any) -> bytes:
    if not isinstance(value, tuple):
        raise NotImplementedError(
            f"an argument of type {argument_type} needs one of the kernel's `extensions` "
            "to turn it into a tuple of its members"
        )
    return pack(value)


def sequence_packer(argument_types: Sequence[types.Type]) -> Packer | None:
    packers = [one for one in map(packer, argument_types) if one is not None]
    if len(packers) < len(argument_types):
        return None
    return lambda values: b"".join([pack(value) for pack, value in zip(packers, values, strict=True)])


def _pack_integer(value: Any) -> bytes:
    number = value.value if isinstance(value, enum.Enum) else value
    return _WORD.pack(number.__index__() & _WORD_MASK)


def _float_packer(float_type: types.Number) -> Packer:
    if float_type == types.float64:
        return _DOUBLE.pack
    from drykernel.targets.gpu.numba_cuda.library.types import as_dtype

    dtype = as_dtype(float_type)

    def pack(value: Any) -> bytes:
        with np.errstate(over="ignore"):
            return np.array(value, dtype).tobytes().ljust(SLOT_BYTES, b"\0")

    return pack


def _address(array: Any) -> int:
    if isinstance(array, np.void):
        # Asking the record itself would give the address of a temporary copy.
        return int(np.frombuffer(array, np.uint8).ctypes.data)
    return int(array.ctypes.data)
