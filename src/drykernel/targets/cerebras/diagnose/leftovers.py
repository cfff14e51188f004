"""Wavelets that nothing has taken when the host stops the wafer."""

from __future__ import annotations

from dataclasses import dataclass, field

from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.wording import counted
from drykernel.targets.cerebras.diagnose import routes
from drykernel.targets.cerebras.diagnose.scene import Scene
from drykernel.targets.cerebras.diagnose.waits import why_unread

_INPUT_QUEUE = 5
_OFF_EDGE = 6


@dataclass
class _Heap:
    """What one line has sent on one color in vain, and the first place where some of it lies."""

    pe: int
    place: int
    sender: int
    count: int = 0
    senders: set[int] = field(default_factory=set)


def find(scene: Scene) -> list[Finding]:
    heaps: dict[tuple[int, object], _Heap] = {}
    for pe, color, place, count, sender in scene.machine.stranded():
        heap = heaps.setdefault((color, _line(scene, sender, color)), _Heap(pe, place, sender))
        if place > heap.place:
            heap.pe, heap.place, heap.sender = pe, place, sender
        heap.count += count
        heap.senders.add(sender)
    return [_finding(scene, color, heap) for (color, _), heap in heaps.items()]


def _line(scene: Scene, sender: int, color: int) -> object:
    lane = scene.machine.lane(sender, color) if sender >= 0 else None
    return lane and scene.span(sender, lane.send_site)


def _cause(scene: Scene, color: int, heap: _Heap) -> routes.Break:
    if color in scene.image.streams_out:
        return routes.Break("the host did not read them", ())
    if heap.place >= _OFF_EDGE:
        return routes.off_edge(scene, heap.pe, color, heap.place - _OFF_EDGE)
    receiver = heap.pe, color
    if heap.place != _INPUT_QUEUE and color not in scene.image.streams_in:
        ends = routes.blockers(scene, heap.pe, color, heap.place)
        if ends.breaks:
            return ends.breaks[0]
        receiver = ends.pes[0]
    return routes.Break(*why_unread(scene, *receiver))


def _finding(scene: Scene, color: int, heap: _Heap) -> Finding:
    cause = _cause(scene, color, heap)
    marks: tuple[Location, ...] = ()
    notes = ["on the device they would be taken for the next data of that color, or stall its senders"]
    if heap.sender < 0:
        notes.insert(0, "the host streamed them")
    elif (lane := scene.machine.lane(heap.sender, color)) is not None:
        marks = scene.mark(heap.sender, lane.send_site, "the last send of {pe} on that color")
    if len(senders := heap.senders - {-1}) > 1:
        notes.append(f"they come from {scene.region(senders)}")
    verb = "is" if heap.count == 1 else "are"
    message = f"{counted(heap.count, 'wavelet')} of color {color} {verb} never received: {cause.reason}"
    return Finding(
        Kind.LEFTOVER,
        Severity.WARNING,
        message,
        marks + cause.marks,
        tuple(notes),
        "",
        heap.count,
        f"color {color}",
    )
