"""Actors: who accesses memory, and what each knows to have happened before.

Two accesses are ordered if the later actor has acquired, directly or through others, a release that
followed the earlier access. When the scheduler happened to run them plays no part.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import ByteRanges, Job, Memory, View
from drykernel.core.session import Event, current_session
from drykernel.core.sites import site_at
from drykernel.core.spans import Span

_ALL_DEFINED: ByteRanges = np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Release:
    """All that an actor had done, or knew of, at one moment."""

    knowledge: _native.Knowledge
    time: int


class Actor:
    """One sequence of accesses: the host, a stream, a processor, a transfer.

    Faults gather in the memory's native log, from which the target words its findings.
    """

    def __init__(self, memory: Memory, name: str) -> None:
        self.memory = memory
        self.name = name
        self.native = _native.Actor(memory.native)
        memory.actor_names.append(name)

    def begin(self, job: Job) -> None:
        """Book the accesses that follow to `job`."""
        self.native.begin(self.memory.job_number(job))
        self._trace(job.description, job.span)

    def release(self) -> Release:
        knowledge = self.native.release()
        return Release(knowledge, self._trace("release"))

    def acquire(self, release: Release, doubt: str = "") -> None:
        """Order this actor after `release`.

        An edge with a `doubt` orders, but a conflict that only it separates is a warning with that text.
        """
        doubts = self.memory.doubts
        if doubt not in doubts:
            doubts.append(doubt)
        self.native.acquire(release.knowledge, doubts.index(doubt))
        self._trace("acquire", after=((release.time, doubt),))

    def read(self, view: View, site: int) -> ByteRanges:
        """Check a read of the view. Returns its undefined bytes, for `write` to carry along."""
        self._trace_access("read", site)
        return self.native.read(view.region.native, view.footprint, site)

    def write(
        self,
        view: View,
        site: int,
        values: NDArray[Any] | None = None,
        undefined: ByteRanges = _ALL_DEFINED,
        *,
        counted: bool = True,
    ) -> None:
        """Check a write of the view, and store `values` there if they are given.

        A write that is not `counted` sets memory up, as an upload does: write counts restart at zero.
        """
        self._trace_access("write", site)
        packed = None
        if values is not None:
            values = np.asarray(np.broadcast_to(values, view.array.shape), view.array.dtype, order="C")
            packed = values.reshape(-1).view(np.uint8)
        stored = self.native.write(view.region.native, view.footprint, site, packed, undefined, counted)
        if stored and values is not None:
            view.array[...] = values

    def update(self, view: View, site: int) -> bool:
        """Check an atomic update of the view. False if it is impossible, and must not be made."""
        self._trace_access("update", site)
        return self.native.update(view.region.native, view.footprint, site)

    def copy(self, target: View, source: View, site: int, *, counted: bool = True) -> None:
        """Copy between views of one shape and type. Undefinedness travels with the bytes."""
        # Walking in the target's memory order keeps a Fortran-ordered copy one range.
        axes = np.argsort([-abs(stride) for stride in target.array.strides], kind="stable")
        source = replace(source, array=source.array.transpose(axes))
        target = replace(target, array=target.array.transpose(axes))
        self.write(target, site, source.array, self.read(source, site), counted=counted)

    def _trace_access(self, what: str, site: int) -> None:
        if current_session().on_event is not None:
            self._trace(what, site_at(site).span)

    def _trace(self, what: str, span: Span | None = None, after: tuple[tuple[int, str], ...] = ()) -> int:
        hook = current_session().on_event
        if hook is None:
            return 0
        time = self.memory.native.next_event()
        hook(Event(time, self.name, what, span, after))
        return time
