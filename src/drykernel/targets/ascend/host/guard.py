"""Watches the host's own loads and stores, for memory that it must leave alone.

It has a shadow memory of its own. There device memory counts as freed, so that touching it stops the host,
and pinned memory exists only while a copy uses it, so that other host code costs nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drykernel import cxx
from drykernel.core.actors import Actor
from drykernel.core.faults import Action, FaultKind
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.memory import Job, Memory, Region, address_of
from drykernel.core.session import current_session
from drykernel.core.sites import site_at
from drykernel.core.spans import Span
from drykernel.cxx.stops import Cause

_DEVICE, _PINNED = "device", "pinned"


@dataclass
class _Lent:
    region: Region
    num_copies: int = 0


class Guard:
    def __init__(self) -> None:
        self.memory = Memory()
        self._forbidden: dict[int, Region] = {}
        self._lent: dict[int, _Lent] = {}
        self._has_lent = False

    def forbid(self, storage: NDArray[np.uint8], origin: Span | None, freed_at: Span | None = None) -> None:
        """Device memory, or with `freed_at` pinned memory."""
        region = self.memory.adopt(storage, "", _DEVICE if freed_at is None else _PINNED, origin)
        region.free(freed_at)
        self._forbidden[region.address] = region

    def forget(self, address: int) -> None:
        self._forbidden.pop(address, None)

    def is_lent(self, storage: NDArray[np.uint8]) -> bool:
        return address_of(storage) in self._lent

    def lend(
        self, host: Actor, storage: NDArray[np.uint8], part: NDArray[np.uint8], site: int, *, written: bool
    ) -> Callable[[], None]:
        """A queued copy uses `part` of pinned `storage`, until the result is called."""
        start = address_of(storage)
        if start not in self._lent:
            self._lent[start] = _Lent(self.memory.adopt(storage, "", _PINNED))
        lent, copy = self._lent[start], Actor(self.memory, "the copy")
        self._has_lent = True
        lent.num_copies += 1
        copy.acquire(host.release())
        copy.begin(Job("the copy"))
        if written:
            copy.write(lent.region.view(part), site)
        else:
            copy.read(lent.region.view(part), site)

        def give_back() -> None:
            host.acquire(copy.release())
            lent.num_copies -= 1
            if not lent.num_copies:
                del self._lent[start]

        return give_back

    def report_conflicts(self, host: str) -> None:
        """Between the host and its queued copies. Those among copies depend on their streams."""
        if not self._has_lent:
            return
        for fault in self.memory.native.take_faults():
            if fault.kind not in (FaultKind.RACE, FaultKind.SAME_VALUE_RACE):
                continue
            if self.memory.actor_names[fault.access.actor] == "the copy":
                continue
            action = Action(fault.access.action)
            labelled = (
                (fault.access, f"{action.done} by {host}"),
                (fault.other, "the copy is queued here"),
            )
            places = tuple(
                Location(span, host, label) for each, label in labelled if (span := site_at(each.site).span)
            )
            kind = Kind.EARLY_READ if action is Action.READ else Kind.RACE
            message = f"pinned host memory is {action.done} while `aclrtMemcpyAsync` may still be using it"
            advice = "call `aclrtSynchronizeStream` first"
            current_session().report(Finding(kind, Severity.ERROR, message, places, help=advice))

    def trespass(self, fiber: cxx.Fiber, host: str) -> Finding | None:
        """If that is why the fiber has stopped."""
        assert fiber.stop is not None
        if fiber.stop.cause != Cause.FREED or (region := self.memory.region(fiber.stop.details[3])) is None:
            return None
        verb = "written" if fiber.stop.details[2] else "read"
        labelled = (
            (fiber.span(), f"{verb} by {host}"),
            (region.origin, "allocated here"),
            (region.freed_at, "freed here"),
        )
        places = tuple(Location(span, host, label) for span, label in labelled if span)
        if region.space == _PINNED:
            message = f"pinned host memory is {verb} after it was freed"
            return Finding(Kind.USE_AFTER_FREE, Severity.ERROR, message, places)
        message = f"device memory is {verb} by host code"
        return Finding(Kind.MISUSE, Severity.ERROR, message, places, help="copy it with `aclrtMemcpy`")
