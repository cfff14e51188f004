"""How an interpreted kernel holds its values, so that each knows its device type and a debugger can show it.

boolean, int64, float64 and complex128 are Python's own numbers, and the other scalars NumPy's. An array is an
ndarray that aliases checked memory. An undefined scalar is wrapped with its taint.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from drykernel.targets.gpu.numba_cuda.interpreter import bridge
from drykernel.targets.gpu.numba_cuda.library.types import from_dtype

Type = Any
Array = NDArray[Any]

_PYTHON_NUMBERS = {np.bool_: bool, np.int64: int, np.longlong: int, np.float64: float, np.complex128: complex}
_SMALL_INTEGERS = (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32, np.uint64)
SCALAR_TYPES: dict[type, Type] = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    complex: types.complex128,
    **{cls: from_dtype(np.dtype(cls)) for cls in (*_SMALL_INTEGERS, np.float32, np.complex64)},
    np.float16: types.float16,
}


@dataclass(frozen=True, slots=True)
class Undefined:
    value: Any
    taint: int

    def __repr__(self) -> str:
        return "<undefined>"


@dataclass(frozen=True, slots=True)
class Record:
    """Refers to a record in memory, as a view refers to an array's elements."""

    _memory: Array

    def __getattr__(self, field: str) -> Any:
        if field not in (self._memory.dtype.names or ()):
            raise AttributeError(field)
        return self._memory[field][()]

    def __repr__(self) -> str:
        return repr(self._memory[()])


@dataclass(frozen=True, slots=True)
class Vector:
    """Such as a `float32x4`."""

    kind: Type
    elements: tuple[Any, ...]

    def __getattr__(self, axis: str) -> Any:
        if axis not in self.kind.attr_names:
            raise AttributeError(axis)
        return self.elements[self.kind.attr_names.index(axis)]


def normalized(value: Any) -> Any:
    """A value of the host's, or of NumPy's making, as the interpreter holds it."""
    cls = type(value)
    if cls in _PYTHON_NUMBERS:
        return _PYTHON_NUMBERS[cls](value)
    if cls is np.ulonglong or (cls is int and 2**63 <= value < 2**64):
        return np.uint64(value)
    if isinstance(value, tuple):
        return like_tuple(value, map(normalized, value))
    if isinstance(value, np.void) and value.dtype.names:
        return Record(np.asarray(value))
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def like_tuple(model: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple of the model's class, which may be a named one."""
    return tuple.__new__(type(model), parts)


def split(value: Any) -> tuple[Any, int]:
    """The bare value and its taint. That of a tuple is the greatest of its parts'."""
    if type(value) is Undefined:
        return value.value, value.taint
    if isinstance(value, tuple):
        parts = [split(part) for part in value]
        taint = max((taint for _, taint in parts), default=0)
        return (like_tuple(value, (part for part, _ in parts)), taint) if taint else (value, 0)
    return value, 0


def tainted(value: Any, taint: int) -> Any:
    if not taint or value is None or isinstance(value, np.ndarray | Record):
        return value
    if isinstance(value, tuple):
        return like_tuple(value, (tainted(part, taint) for part in value))
    return Undefined(value, taint)


def computed(value: Any, taint: int) -> Any:
    """`value` as the result of computing with operands whose greatest taint is given."""
    return tainted(value, taint | 1) if taint else value


def type_of(value: Any) -> Type:
    kind = SCALAR_TYPES.get(type(value))
    if kind is not None:
        return kind
    if type(value) is Undefined:
        return type_of(value.value)
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return types.Array(element_type(value.dtype), value.ndim, layout, readonly=not flags.writeable)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(part) for part in value], type(value))
    if isinstance(value, Record):
        return element_type(value._memory.dtype)
    if isinstance(value, Vector):
        return value.kind
    if isinstance(value, str):
        return types.literal(value)
    return bridge.value_type(value)


def element_type(dtype: np.dtype[Any]) -> Type:
    return SCALAR_TYPES.get(dtype.type) or from_dtype(dtype)


def type_key(value: Any) -> object:
    """Equal for values of one type, and cheaper than `type_of`."""
    cls = type(value)
    if cls in SCALAR_TYPES or isinstance(value, enum.Enum):
        return cls
    if cls is np.ndarray:
        return value.dtype, value.ndim, value.flags.num & _LAYOUT_FLAGS
    if cls is Undefined:
        return type_key(value.value)
    if isinstance(value, tuple):
        return cls, *map(type_key, value)
    return type_of(value)


_LAYOUT_FLAGS = 0x403  # C-contiguous, Fortran-contiguous, writeable.
