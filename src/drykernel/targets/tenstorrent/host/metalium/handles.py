"""What the request handlers share: the numbers by which C++ names objects, and ways to stop a program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

from drykernel.core.errors import RunAborted, UnsupportedError
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import current_session
from drykernel.cxx import Fiber
from drykernel.targets.tenstorrent.arch import Coord
from drykernel.targets.tenstorrent.host.grids import cores_in

_Item = TypeVar("_Item")
_Method = TypeVar("_Method", bound=Callable[..., Any])
_MAX_COORDINATE = 255


def request(method: _Method) -> _Method:
    """Marks a method that the headers call by its name, with the host's fiber as first argument."""
    method.is_request = True  # type: ignore[attr-defined]
    return method


def requests_of(*servers: object) -> dict[str, Callable[..., Any]]:
    return {
        name: getattr(server, name)
        for server in servers
        for name, member in vars(type(server)).items()
        if hasattr(member, "is_request")
    }


def at(fiber: Fiber, label: str = "") -> tuple[Location, ...]:
    span = fiber.span()
    return () if span is None else (Location(span, "host", label),)


def stop(fiber: Fiber, kind: Kind, message: str, help: str = "") -> NoReturn:
    """Report an error at the host's call, after which the program cannot go on."""
    current_session().report(Finding(kind, Severity.ERROR, message, at(fiber), help=help))
    raise RunAborted


def refuse(fiber: Fiber, feature: str) -> NoReturn:
    raise current_session().refuse(UnsupportedError(f"{feature} is not modelled", fiber.span()))


def words_in(data: bytes) -> list[int]:
    words: list[int] = np.frombuffer(data, np.uint32).tolist()
    return words


def cores_of(fiber: Fiber, ranges: bytes, *, row_wise: bool = True) -> tuple[Coord, ...]:
    """The cores in an array of `CoreRange`."""
    corners = np.frombuffer(ranges, np.uint64).reshape(-1, 4)
    if corners.size and (largest := int(corners.max())) > _MAX_COORDINATE:
        help = "a coordinate is unsigned, so one below zero wraps round" if largest >= 1 << 31 else ""
        stop(fiber, Kind.INVALID_LAUNCH, f"no core has the coordinate {largest:,}", help)
    return cores_in(corners.tolist(), row_wise=row_wise)


class Handles(Generic[_Item]):
    """Numbers from 1, never reused. C++ holds 0 for a null pointer or an object that was moved from."""

    def __init__(self, noun: str, when_null: str, help: str = "") -> None:
        self._noun, self._when_null, self._help = noun, when_null, help
        self._items: dict[int, _Item] = {}
        self._count = 0

    def add(self, item: _Item) -> int:
        self._count += 1
        self._items[self._count] = item
        return self._count

    def drop(self, handle: int) -> None:
        self._items.pop(handle, None)

    def get(self, fiber: Fiber, handle: int) -> _Item:
        if handle == 0:
            stop(fiber, Kind.MISUSE, self._when_null, self._help)
        if handle not in self._items:
            stop(fiber, Kind.USE_AFTER_FREE, f"a {self._noun} is used after it was destroyed")
        return self._items[handle]
