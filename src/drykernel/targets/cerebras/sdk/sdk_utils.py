"""`cerebras.sdk.sdk_utils`: shaping arrays for copies, and reading timestamps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drykernel.core.spans import caller_span
from drykernel.core.standins import UnsupportedAttributeError

_UNMODELLED = (
    "check_rpc_api",
    "get_api_info_dict",
    "get_api_info_dict_from_json",
    "is_valid_primitive_type",
    "parse_host_callable_api",
)


def memcpy_view(
    arr: NDArray[Any], dtype: DTypeLike | None = None, *, datatype: DTypeLike | None = None
) -> NDArray[Any]:
    """A view of the low 8, 16 or 32 bits of each 32-bit item. The SDK spells the type's keyword both ways."""
    wanted = np.dtype(datatype if dtype is None else dtype)
    if arr.itemsize != 4:
        raise ValueError(f"memcpy_view takes an array of 32-bit items, not of {arr.dtype}")
    if wanted.itemsize not in (1, 2, 4):
        raise ValueError(f"memcpy_view gives items of 8, 16 or 32 bits, not {wanted}")
    return arr.view(wanted)[..., :: 4 // wanted.itemsize]


def input_array_to_u32(np_arr: NDArray[Any], sentinel: int | None, fast_dim_sz: int) -> NDArray[np.uint32]:
    """One word for each 16-bit item. With a `sentinel`, its high half is the item's index in its row."""
    items = np.ascontiguousarray(np_arr).ravel()
    if items.itemsize == 4:
        return items.view(np.uint32)
    if items.itemsize != 2:
        raise ValueError(f"input_array_to_u32 takes items of 16 or 32 bits, not {items.dtype}")
    words = items.view(np.uint16).astype(np.uint32)
    if sentinel is not None:
        if fast_dim_sz < 1:
            raise ValueError(f"fast_dim_sz must be positive, not {fast_dim_sz}")
        words |= np.arange(items.size, dtype=np.uint32) % np.uint32(fast_dim_sz) << np.uint32(16)
    return words


def cast_uint32(x: Any) -> Any:
    """The bits of a scalar or of each item, zero-extended. Python numbers count as 32 bits wide."""
    if isinstance(x, float):
        x = np.float32(x)
    elif isinstance(x, int):
        x = np.int32(x) if x < 0 else np.uint32(x)
    value = np.asarray(x)
    if value.itemsize not in (1, 2, 4):
        raise RuntimeError(f"a {value.dtype} does not fit a 32-bit word")
    return value.view(f"u{value.itemsize}").astype(np.uint32)[()]


def float_to_hex(f: float | np.float32) -> str:
    return hex(int(np.float32(f).view(np.uint32)))


def make_u48(words: Sequence[int] | NDArray[Any]) -> np.int64:
    """A timestamp from its three 16-bit words, low word first."""
    return np.int64(int(words[0]) + (int(words[1]) << 16) + (int(words[2]) << 32))


def sub_ts(words: Sequence[int] | NDArray[Any]) -> np.int64:
    """The second of two timestamps less the first."""
    return make_u48(words[3:]) - make_u48(words[:3])


def calculate_cycles(timestamp_buf: NDArray[Any]) -> np.int64:
    """`sub_ts` of a start and an end timestamp that are packed into three 32-bit items."""
    packed = np.ravel(timestamp_buf)
    if packed.itemsize != 4:
        packed = packed.astype(np.float32 if packed.dtype.kind == "f" else np.uint32)
    return sub_ts(np.ascontiguousarray(packed[:3]).view(np.uint16))


def getOutputNameFromCompileOptions(option_list: Sequence[str]) -> str:
    for option, following in zip(option_list, [*option_list[1:], "out"], strict=False):
        if option == "-o":
            return following
        if option.startswith("-o="):
            return option.removeprefix("-o=")
    return "out"


def __getattr__(name: str) -> object:
    if name in _UNMODELLED:
        raise UnsupportedAttributeError(f"`sdk_utils.{name}` is not modelled", caller_span())
    raise AttributeError(f"module 'cerebras.sdk.sdk_utils' has no attribute {name!r}")
