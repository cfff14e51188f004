"""Why a call of `<collectives_2d>` cannot end, from the `status` that the library keeps on each PE."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass
from typing import NamedTuple

from drykernel.core.findings import Location
from drykernel.targets.cerebras import library
from drykernel.targets.cerebras.diagnose.scene import Scene

RULE = "every PE of the row or column must call the same collectives in order, with one `root` and `count`"

_FILE = os.path.join(library.ROOT, "collectives_2d", "pe.csl")
_NAMES = ("", "broadcast", "scatter", "gather", "reduce_fadds")


class _Status(NamedTuple):
    """The array `status` of the library."""

    kind: int
    """An index of `_NAMES`: 0 between calls."""
    root: int
    length: int
    calls: int
    site: int
    along_x: int
    color: int

    @property
    def call(self) -> str:
        return f"`{_NAMES[self.kind]}` with root {self.root} and count {self.length}"


@dataclass(frozen=True)
class Stall:
    reason: str
    marks: tuple[Location, ...]
    absent: int | None = None
    """A PE that has not made the call."""


def _statuses(scene: Scene, pe: int) -> list[_Status]:
    """One for each instance of the library that the PE uses."""
    return [
        _Status(*struct.unpack("<7I", scene.machine.read(pe, symbol.address, symbol.size_bytes)))
        for symbol in scene.program(pe).symbols
        if symbol.span and symbol.span.file == _FILE and symbol.name.rpartition(".")[2] == "status"
    ]


def stall(scene: Scene, pe: int) -> Stall | None:
    """None unless the PE is in a collective that others have skipped, or have called differently."""
    stalls = (_stall(scene, pe, status) for status in _statuses(scene, pe) if status.kind)
    return next(filter(None, stalls), None)


def _stall(scene: Scene, pe: int, mine: _Status) -> Stall | None:
    (x, y), width = scene.position(pe), scene.image.width
    peers = range(y * width, (y + 1) * width) if mine.along_x else range(x, scene.num_pes, width)
    line = f"row {y}" if mine.along_x else f"column {x}"
    which = f"collective {mine.calls} of {line}"
    absent = []
    for peer in peers:
        theirs = next((each for each in _statuses(scene, peer) if each.color == mine.color), None)
        if theirs is None or theirs.calls < mine.calls:
            absent.append(peer)
        elif theirs.kind and theirs.calls == mine.calls and theirs.call != mine.call:
            reason = f"{scene.name(pe)} calls {mine.call} as {which}, but {scene.name(peer)} {theirs.call}"
            label = "called by {pe}"
            return Stall(reason, scene.mark(pe, mine.site, label) + scene.mark(peer, theirs.site, label))
    if not absent:
        return None
    missing = f"{scene.region(absent)} {'has' if len(absent) == 1 else 'have'} not called"
    reason = f"{scene.name(pe)} waits in `{_NAMES[mine.kind]}`, {which}, which {missing}"
    return Stall(reason, scene.mark(pe, mine.site, "{pe} waits in this collective"), absent[0])
