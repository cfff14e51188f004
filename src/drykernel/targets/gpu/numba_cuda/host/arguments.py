"""Kernel arguments: host arrays go to the device before a launch and come back after it."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drykernel.core.memory import View
from drykernel.targets.gpu import copies
from drykernel.targets.gpu.numba_cuda.host.arrays import (
    DeviceNDArray,
    DeviceNDArrayBase,
    DeviceRecord,
    as_device_array,
    auto_device,
    host_alias,
)
from drykernel.targets.gpu.numba_cuda.host.layout import core_of
from drykernel.targets.gpu.numba_cuda.host.lookout import look_after
from drykernel.targets.gpu.numba_cuda.host.streams import copy_stream_of, stream_of

__all__ = ["ArgHint", "In", "InOut", "Out", "PreparedArguments", "prepare_arguments", "stream_of", "wrap_arg"]

_SCALARS = (int, float, complex, np.number, np.bool_, enum.Enum)


class ArgHint:
    """Says which way a host array has to travel."""

    copies_in = True
    copies_out = True

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def _numba_type_(self) -> Any:
        from numba import typeof

        return typeof(self.value)

    def to_device(
        self, retr: list[Callable[[], object]], stream: Any = 0, name: str = ""
    ) -> DeviceNDArrayBase:
        """The value on the device. What has to be done after the launch is appended to `retr`."""
        on_device, is_new = auto_device(self.value, stream, self.copies_in)
        if is_new and self.copies_out:
            host = host_alias(self.value)
            if host.flags.writeable:

                def copy_back() -> None:
                    source = on_device.region.view(core_of(on_device.array), name)
                    copies.download(core_of(host), source, copy_stream_of(stream))
                    if stream:
                        look_after(self.value, device_writes=True)

                retr.append(copy_back)
        return on_device


class In(ArgHint):
    copies_out = False


class Out(ArgHint):
    copies_in = False


class InOut(ArgHint):
    pass


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    return value if isinstance(value, ArgHint) else default(value)


@dataclass
class PreparedArguments:
    values: tuple[Any, ...] = ()
    """The arguments, with arrays and records replaced by plain NumPy ones that alias checked memory."""
    views: tuple[View, ...] = ()
    after_launch: list[Callable[[], object]] = field(default_factory=list)

    def copy_back(self) -> None:
        """Call it once the launch is queued. In stream 0 it waits if there is anything to copy."""
        for step in self.after_launch:
            step()


def prepare_arguments(args: Sequence[Any], names: Sequence[str], stream: Any = 0) -> PreparedArguments:
    """`stream` is the one that the program gave: 0, None or a `cuda.stream()`."""
    prepared = PreparedArguments()
    prepared.values = tuple(
        _prepare(prepared, value, names[place] if place < len(names) else f"argument {place + 1}", stream)
        for place, value in enumerate(args)
    )
    return prepared


def _prepare(prepared: PreparedArguments, value: Any, name: str, stream: Any) -> Any:
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
        labels = [f".{field}" for field in fields or ()] or [f"[{place}]" for place in range(len(value))]
        items = [
            _prepare(prepared, item, name + label, stream) for item, label in zip(value, labels, strict=True)
        ]
        return tuple(items) if fields is None else type(value)(*items)
    on_device = as_device_array(value)
    if on_device is None:
        hint = wrap_arg(value)
        if not isinstance(hint.value, np.ndarray | np.void) and as_device_array(hint.value) is None:
            return hint.value
        on_device = hint.to_device(prepared.after_launch, stream, name)
    if isinstance(on_device, DeviceNDArray) and on_device.region.space == "mapped":
        prepared.after_launch.append(functools.partial(look_after, on_device.array, device_writes=True))
    prepared.views += (on_device.as_view(name),)
    return on_device.array[()] if isinstance(on_device, DeviceRecord) else on_device.array
