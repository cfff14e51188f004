"""Reads raw and `.npy` files without copying them, and refuses those that cannot be what was asked for."""

from __future__ import annotations

import math
import mmap
import os
import stat
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.core.wording import counted
from drykernel.oracle.formats import NumberFormat, number_format
from drykernel.oracle.shapes import Shape, shape_text

PathLike = str | os.PathLike[str]

_NPY_MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 1 << 16
_OTHER_KINDS = {
    ".npz": "an archive of arrays; save the one to compare with np.save",
    ".pt": "a PyTorch archive; save the tensor with np.save or tofile",
    ".pth": "a PyTorch archive; save the tensor with np.save or tofile",
    ".safetensors": "a safetensors archive; save the tensor with np.save or tofile",
    ".csv": "text; load it with np.loadtxt and save it with np.save",
    ".tsv": "text; load it with np.loadtxt and save it with np.save",
    ".txt": "text; load it with np.loadtxt and save it with np.save",
    ".json": "text; save the array with np.save",
    ".gz": "compressed; unpack it first",
    ".zip": "compressed; unpack it first",
}
_BY_SIZE = {1: "int8", 2: "float16, bfloat16 or int16", 4: "float32 or int32", 8: "float64 or int64"}


@dataclass(frozen=True, eq=False)
class Contents:
    """What a file holds: bytes, or an array if it says how to read them."""

    name: str
    data: NDArray[Any]
    is_raw: bool


def read(path: PathLike) -> Contents:
    """A `.npy` file is known by its first bytes, whatever its name."""
    name = os.fspath(path)
    data = map_bytes(name)
    suffix = os.path.splitext(name)[1].lower()
    if data[: len(_NPY_MAGIC)].tobytes() == _NPY_MAGIC:
        return Contents(name, _npy_array(name, data), is_raw=False)
    if suffix == ".npy":
        raise InvalidInputError(f"{name} has no .npy header; if it holds raw values, name it .bin")
    if suffix in _OTHER_KINDS:
        raise InvalidInputError(
            f"{name} is neither raw values nor .npy: by its name it is {_OTHER_KINDS[suffix]}"
        )
    return Contents(name, data, is_raw=True)


def map_bytes(path: PathLike) -> NDArray[np.uint8]:
    """A whole file, read-only. A pipe is read into memory."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISCHR(status.st_mode):
                raise InvalidInputError(f"cannot read {name}: it is a device, not a file")
            mappable = stat.S_ISREG(status.st_mode) and status.st_size
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mappable else file.read()
    except OSError as error:
        raise InvalidInputError(f"cannot read {name}: {str(error.strerror).lower()}") from None
    if not len(data):
        raise InvalidInputError(f"{name} is empty")
    return np.frombuffer(data, np.uint8)


def open_raw(path: PathLike, number: NumberFormat, shape: Shape) -> NDArray[Any]:
    """A raw row-major file of exactly this format and shape, read-only."""
    data = map_bytes(path)
    if data.size != number.size_bytes(math.prod(shape)):
        raise wrong_size(os.fspath(path), data.size, number, shape)
    return number.decode(data)[: math.prod(shape)].reshape(shape)


def wrong_size(
    name: str, size_bytes: int, number: NumberFormat, shape: Shape, stored: int | None = None, how: str = ""
) -> InvalidInputError:
    """Says what would fit. `stored` is the number of elements in storage, if padding adds to the shape's."""
    needed = stored or math.prod(shape)
    fits = []
    if (count := number.count_in(size_bytes)) is not None:
        row = math.prod(shape[1:])
        whole_rows = count % row == 0 and needed == math.prod(shape)
        fits.append(
            f"{shape_text((count // row, *shape[1:])) if whole_rows else f'{count:,} values of'} {number}"
        )
    if size_bytes % needed == 0 and size_bytes // needed in _BY_SIZE:
        fits.append(f"{shape_text(shape)} {_BY_SIZE[size_bytes // needed]}")
    message = f"{name} has {counted(size_bytes, 'byte')}, but {shape_text(shape)} {number}{how} "
    message += f"takes {number.size_bytes(needed):,}"
    if fits:
        message += f"\nits size would fit {'; or '.join(fits)}"
    else:
        message += f"\nthat is no whole number of {number} {'tiles' if number.block_bits else 'values'}"
    if size_bytes < number.size_bytes(needed):
        message += "\nif shape and dtype are right, the file is truncated"
    return InvalidInputError(message)


def _npy_array(name: str, data: NDArray[np.uint8]) -> NDArray[Any]:
    header = BytesIO(data[:_MAX_HEADER_BYTES].tobytes())
    npy = np.lib.format
    try:
        reader = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = reader(header)
    except Exception as error:  # The header is Python text, and NumPy lets its parser's errors through.
        raise InvalidInputError(f"{name} has a damaged or truncated .npy header: {error}") from None
    if dtype.kind not in "fiubV" or dtype.names or min(shape, default=0) < 0:
        raise InvalidInputError(f"{name} holds {dtype} values, which cannot be compared")
    held, needed = data.size - header.tell(), math.prod(shape) * dtype.itemsize
    if not needed:
        raise InvalidInputError(f"{name} is empty: its shape is {shape}")
    if held != needed:
        state = "is truncated" if held < needed else "has bytes after its array"
        raise InvalidInputError(
            f"{name} {state}: {shape_text(shape)} {dtype} takes {needed:,} bytes, not {held:,}"
        )
    return data[header.tell() :].view(dtype).reshape(shape, order="F" if fortran else "C")


def format_of(contents: Contents, stated: NumberFormat | None) -> NumberFormat | None:
    """The format of its values, or None if neither it nor the user says.

    NumPy saves bfloat16 and the float8s as opaque bytes, and people save their bits as unsigned integers.
    """
    dtype = contents.data.dtype
    if contents.is_raw:
        return stated
    opaque = dtype.name.startswith("void")
    if stated is not None and stated.is_float:
        item_bytes = 1 if stated.block_bits else stated.dtype.itemsize
        if (opaque or dtype.kind == "u") and dtype.itemsize == item_bytes:
            return stated
    return None if opaque else number_format(dtype)
