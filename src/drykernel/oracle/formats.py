"""Number formats, under the names that NumPy, C++, ACL, PyTorch and Metalium give them.

Files hold little-endian values. Complex numbers, records and formats below a byte are left out, but
for the block floats, whose bytes `block_floats` reads and writes.
"""

from __future__ import annotations

import difflib
import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.oracle import block_floats

SPELLINGS = {
    "float64": "double fp64 f64",
    "float32": "float single fp32 f32",
    "float16": "half fp16 f16 aclfloat16",
    "bfloat16": "bf16 bfloat float16_b",
    "float8_e4m3fn": "float8_e4m3 fp8_e4m3 e4m3 e4m3fn",
    "float8_e5m2": "fp8_e5m2 e5m2 lf8",
    "float8_e4m3fnuz": "e4m3fnuz",
    "float8_e5m2fnuz": "e5m2fnuz",
    "int64": "long long_long longlong i64 s64",
    "int32": "int intc i32 s32",
    "int16": "short i16 s16",
    "int8": "signed_char byte i8 s8",
    "uint64": "unsigned_long unsigned_long_long ulong ulonglong size u64",
    "uint32": "unsigned unsigned_int uint uintc u32",
    "uint16": "unsigned_short ushort u16",
    "uint8": "unsigned_char uchar ubyte u8",
    "bool": "",
    "bfp8_b": "bfloat8_b",
    "bfp4_b": "bfloat4_b",
    "bfp2_b": "bfloat2_b",
}
"""Each format's other names, after `_DECORATION` is dropped and the case is folded."""

_NAMES = {spelling: name for name, others in SPELLINGS.items() for spelling in (name, *others.split())}
_DECORATION = re.compile(r"^(?:.*(?:\.|::)|acl_|dt_|hccl_data_type_|_*nv_|_+)|_t$")
_BLOCK_BITS = {"bfp8_b": 8, "bfp4_b": 4, "bfp2_b": 2}
# Spellings that mean different things to different tools.
_AMBIGUOUS = {
    "float8": "float8_e4m3fn or float8_e5m2",
    "fp8": "float8_e4m3fn or float8_e5m2",
    "char": "int8 or uint8",
    "bfp16": "bfloat16",
}


@dataclass(frozen=True)
class NumberFormat:
    name: str
    dtype: np.dtype[Any]
    """What holds one value in an array. A block float's values are float32."""
    block_bits: int = 0
    """For a block float, the bits of sign and magnitude that each value has."""

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.dtype.kind not in "iub"

    @property
    def unit_roundoff(self) -> float:
        """The largest relative error of one rounding; in a block, relative to its largest value."""
        if self.block_bits:
            return 2.0 ** (1 - self.block_bits)
        return float(self._limits.eps) / 2 if self.is_float else 0.0

    @property
    def smallest_subnormal(self) -> float:
        return float(self._limits.smallest_subnormal) if self.is_float else 0.0

    @property
    def smallest_normal(self) -> float:
        return float(self._limits.smallest_normal) if self.is_float else 0.0

    @property
    def largest(self) -> float:
        """The largest finite value; an `int` for integers."""
        if self.dtype.kind == "b":
            return 1
        return float(self._limits.max) if self.is_float else int(np.iinfo(self.dtype).max)

    @property
    def _limits(self) -> Any:
        if self.name in ("float64", "float32", "float16"):
            return np.finfo(self.dtype)
        import ml_dtypes

        return ml_dtypes.finfo(self.dtype)

    def size_bytes(self, count: int) -> int:
        """What `count` values take. Block floats come in whole tiles."""
        if self.block_bits:
            return -(-count // block_floats.TILE_VALUES) * block_floats.tile_bytes(self.block_bits)
        return count * self.dtype.itemsize

    def count_in(self, size_bytes: int) -> int | None:
        """How many values fill that many bytes, or None if some would be left over."""
        step = block_floats.TILE_VALUES if self.block_bits else 1
        units, rest = divmod(size_bytes, self.size_bytes(step))
        return None if rest else units * step

    def round(self, values: ArrayLike) -> NDArray[Any]:
        """The nearest values of this format, ties to even, rounded once. Block floats need storage order."""
        array = np.asarray(values)
        if self.block_bits:
            return self.decode(self.encode(array))[: array.size].reshape(array.shape)
        if array.dtype == np.float64 and self.is_float and self.dtype.itemsize < 4 and self.name != "float16":
            array = _to_float32_odd(array)  # ml_dtypes would round twice, by way of float32.
        with np.errstate(over="ignore", invalid="ignore"):
            return array.astype(self.dtype, copy=False)

    def encode(self, values: ArrayLike) -> NDArray[np.uint8]:
        """The bytes that store `values`, in the order given."""
        if self.block_bits:
            return block_floats.pack(np.asarray(values, np.float32).ravel(), self.block_bits)
        return self.round(values).ravel().view(np.uint8)

    def decode(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        return block_floats.unpack(data, self.block_bits) if self.block_bits else data.view(self.dtype)


def _to_float32_odd(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Cut towards zero and set the last bit if that lost anything, which a later rounding cannot tell."""
    with np.errstate(over="ignore", invalid="ignore"):
        near = np.array(values, np.float32)
        inexact = (near != values) & np.isfinite(values)
        bits = near.view(np.uint32)
        bits -= inexact & (np.abs(near) > np.abs(values))
        bits |= inexact
    return near


def number_format(spelling: object) -> NumberFormat:
    """The format for a name in any letter case, a NumPy dtype or scalar type, or a PyTorch dtype."""
    if isinstance(spelling, NumberFormat):
        return spelling
    text = np.dtype(spelling).name if isinstance(spelling, np.dtype | type) else str(spelling)
    if isinstance(spelling, np.dtype) and text not in SPELLINGS:
        raise InvalidInputError(f"cannot compare values of dtype {spelling}; {_known_formats()}")
    key = _DECORATION.sub("", "_".join(text.lower().split()))
    if re.fullmatch(r"[<=|][fiub][1248]", key) and key[1:] not in ("f1", "b2", "b4", "b8"):
        key = np.dtype(key).name
    if key in _NAMES:
        return _format(_NAMES[key])
    guess = _AMBIGUOUS.get(key) or " or ".join(difflib.get_close_matches(key, SPELLINGS, 1, 0.75))
    hint = f"did you mean {guess}?" if guess else _known_formats()
    raise InvalidInputError(f"unknown dtype {text!r}; {hint}")


def _known_formats() -> str:
    return f"the formats are {', '.join(SPELLINGS)}"


@functools.cache
def _format(name: str) -> NumberFormat:
    if name in _BLOCK_BITS:
        return NumberFormat(name, np.dtype(np.float32), _BLOCK_BITS[name])
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes  # Slow to import, and most comparisons do without.

        return NumberFormat(name, np.dtype(getattr(ml_dtypes, name)))
    return NumberFormat(name, np.dtype(name))
