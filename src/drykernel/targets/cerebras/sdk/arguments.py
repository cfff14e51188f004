"""Checks the arguments of the host's calls, and arranges host arrays by PE."""

from __future__ import annotations

import difflib
import numbers
import operator
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Kind, Severity
from drykernel.core.wording import counted
from drykernel.targets.cerebras.image.bytecode import Scalar
from drykernel.targets.cerebras.image.wafer import WaferImage
from drykernel.targets.cerebras.machine.commands import Rectangle
from drykernel.targets.cerebras.sdk.enums import MemcpyOrder
from drykernel.targets.cerebras.sdk.faults import flag, reject
from drykernel.targets.cerebras.sdk.scalars import FLOATS, bits_of_float, value_of

MAX_LAUNCH_ARGUMENTS = 15

_Option = TypeVar("_Option")


def option(call: str, name: str, given: object, default: _Option) -> _Option:
    """A keyword of a copy. The SDK documents no defaults, so leaving one out is a warning."""
    if given is None:
        flag(
            Kind.MISUSE,
            Severity.WARNING,
            f"`{call}` is not given `{name}=`",
            f"drykernel takes it as {default}",
        )
        return default
    if isinstance(default, bool):
        given = bool(given)
    if not isinstance(given, type(default)):
        raise reject(Kind.MISUSE, f"`{name}` of `{call}` is a {type(default).__name__}, not {given!r}")
    return given


def whole_number(call: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{call}(): `{name}` must be an integer, not {value!r}") from None


def checked_area(call: str, image: WaferImage, x: int, y: int, width: int, height: int) -> Rectangle:
    given = {"px": x, "py": y, "w": width, "h": height}
    area = Rectangle(*(whole_number(call, name, value) for name, value in given.items()))
    asked = f"{area.width}x{area.height} PEs from ({area.x},{area.y})"
    if area.width < 1 or area.height < 1:
        raise reject(Kind.INVALID_LAUNCH, f"`{call}` is given an empty rectangle, {asked}")
    if not (0 <= area.x <= image.width - area.width and 0 <= area.y <= image.height - area.height):
        raise reject(
            Kind.INVALID_LAUNCH,
            f"`{call}` reaches outside the program: {asked}",
            f"the program is {image.width}x{image.height} PEs from (0,0), whatever `--fabric-offsets` is",
        )
    return area


def check_host_array(call: str, array: Any, shape: tuple[int, int, int], *, filled: bool) -> None:
    """`shape` is (rows, columns, items for each PE) of what the array should hold."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{call}(): the host's data must be a NumPy array, not a {type(array).__name__}")
    height, width, per_pe = shape
    if per_pe < 0:
        raise reject(Kind.INVALID_LAUNCH, f"`{call}` is asked for {per_pe} items a PE")
    if array.itemsize != 4:
        if array.itemsize > 4:
            advice = "make the array float32, int32 or uint32"
        elif filled:
            advice = "read into a uint32 array, then take `sdk_utils.memcpy_view` of it"
        else:
            advice = "widen it with `sdk_utils.input_array_to_u32`"
        message = f"`{call}` is given an array of {array.dtype}, but host items are always 32 bits"
        raise reject(Kind.LAYOUT_MISMATCH, message, help=advice)
    if array.size != (wanted := height * width * per_pe):
        raise reject(
            Kind.LAYOUT_MISMATCH,
            f"`{call}` moves {counted(wanted, 'item')}, but the host array has {array.size:,}",
            f"that is {counted(per_pe, 'item')} for each of {width}x{height} PEs",
        )
    if filled and not array.flags.writeable:
        raise reject(Kind.MISUSE, f"`{call}` is to fill an array that is read-only")
    if not array.flags.c_contiguous:
        flag(
            Kind.LAYOUT_MISMATCH,
            Severity.WARNING,
            f"`{call}` is given an array whose items are not contiguous and in order",
            "the SDK expects a flat array, and may ignore the strides; drykernel follows them",
            help="pass `np.ascontiguousarray(array).ravel()`",
        )


def by_pe(flat: NDArray[Any], shape: tuple[int, int, int], order: MemcpyOrder) -> NDArray[Any]:
    """A view of the host's items as [row, column, item]."""
    return flat.reshape(shape, order="C" if order is MemcpyOrder.ROW_MAJOR else "F")


def in_host_order(items: NDArray[Any], order: MemcpyOrder) -> NDArray[Any]:
    """The reverse of `by_pe`."""
    return items.ravel(order="C" if order is MemcpyOrder.ROW_MAJOR else "F")


def known_names(kind: str, name: object, names: Collection[str]) -> tuple[str, str]:
    """A note that lists the names, and advice if one is close to `name`."""
    listed = ", ".join(f"`{known}`" for known in sorted(names)[:20])
    close = difflib.get_close_matches(str(name), list(names), 1)
    note = f"the program's exported {kind}s are {listed}" if names else f"the program exports no {kind}"
    return note, f"did you mean `{close[0]}`?" if close else ""


def launch_bits(
    name: str, arguments: Sequence[Any], parameters: Sequence[Scalar], *, raw: bool
) -> tuple[int, ...]:
    """The registers that a launch starts with. With `raw`, each argument is already a word of bits."""
    signature = f"it is declared as `fn({', '.join(scalar.name.lower() for scalar in parameters)})`"
    if len(arguments) != len(parameters):
        message = (
            f"`{name}` takes {counted(len(parameters), 'argument')}, but is launched with {len(arguments)}"
        )
        raise reject(Kind.INVALID_LAUNCH, message, signature)
    if len(arguments) > MAX_LAUNCH_ARGUMENTS:
        message = (
            f"`{name}` has {len(arguments)} arguments, and a launch carries {MAX_LAUNCH_ARGUMENTS} at most"
        )
        raise reject(Kind.INVALID_LAUNCH, message)
    registers = []
    for position, (argument, scalar) in enumerate(zip(arguments, parameters, strict=True), 1):
        bits = _bits(argument, Scalar.U32 if raw else scalar)
        if bits is None:
            message = f"argument {position} of `{name}` is {argument!r}, which is no {scalar.name.lower()}"
            raise reject(Kind.INVALID_LAUNCH, message, signature)
        registers.append(
            bits % (1 << 8 * scalar.size_bytes) if scalar in FLOATS else int(value_of(bits, scalar))
        )
    return tuple(registers)


def _bits(argument: Any, scalar: Scalar) -> int | None:
    if isinstance(argument, np.ndarray | np.generic) and argument.size == 1:
        argument = argument.item()
    if not isinstance(argument, numbers.Real):
        return None
    if scalar in FLOATS:
        return bits_of_float(float(argument), scalar)
    # Either sign will do, since hosts pass negative numbers through `cast_uint32`.
    limit = 1 << 8 * scalar.size_bytes
    number: Any = argument
    return int(number) % limit if -limit // 2 <= number < limit and number == int(number) else None
