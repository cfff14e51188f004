"""The opaque pointers that a rank holds. None is ever reused, so a stale one is always recognised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeVar

from drykernel.core.findings import Location
from drykernel.targets.ascend.host.calls import Rejected

_FIRST, _STEP = 0x5D00_0000_0000, 0x100


@dataclass(eq=False, kw_only=True)
class Resource:
    noun: ClassVar[str]
    destroyed: tuple[Location, ...] | None = None


_R = TypeVar("_R", bound=Resource)


class Handles:
    def __init__(self) -> None:
        self._resources: dict[int, Resource] = {}

    def add(self, resource: Resource) -> int:
        handle = _FIRST + _STEP * len(self._resources)
        self._resources[handle] = resource
        return handle

    def get(self, handle: int, sort: type[_R]) -> _R:
        resource = self._resources.get(handle)
        if not isinstance(resource, sort):
            what = "a null pointer" if handle == 0 else "a pointer that is none"
            raise Rejected(f"needs this rank's {sort.noun}, and is given {what}")
        if resource.destroyed is not None:
            raise Rejected(f"is given a destroyed {sort.noun}", *resource.destroyed)
        return resource

    def all(self, sort: type[_R]) -> dict[int, _R]:
        return {handle: each for handle, each in self._resources.items() if isinstance(each, sort)}
