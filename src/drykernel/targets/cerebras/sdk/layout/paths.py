"""Finds the routes of connections and streams: shortest paths that keep clear of their own net.

Other nets get other colors where they meet, so a path may cross them, and pass through any region.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection
from itertools import pairwise

from drykernel.core.spans import Span
from drykernel.targets.cerebras.image.routes import ColorConfig
from drykernel.targets.cerebras.sdk.faults import refuse
from drykernel.targets.cerebras.sdk.layout.nets import Net
from drykernel.targets.cerebras.sdk.layout.regions import PortHandle
from drykernel.targets.cerebras.sdk.layout.routes import Cell, Route

_STEPS = {Route.EAST: (1, 0), Route.WEST: (-1, 0), Route.SOUTH: (0, 1), Route.NORTH: (0, -1)}
_WAYS = {step: way.value for way, step in _STEPS.items()}


def _beyond(port: PortHandle, cell: Cell) -> Cell:
    right, down = _STEPS[port.edge.value]
    return cell[0] + right, cell[1] + down


def _way(start: Cell, end: Cell) -> int:
    """From a PE to itself is its ramp."""
    return _WAYS.get((end[0] - start[0], end[1] - start[1]), Route.RAMP.value)


def _search(
    start: Cell, is_goal: Callable[[Cell], bool], is_open: Callable[[Cell], bool], size: Cell
) -> list[Cell] | None:
    came_from: dict[Cell, Cell | None] = {start: None}
    queue = deque([start])
    while queue:
        x, y = cell = queue.popleft()
        if not (0 <= x < size[0] and 0 <= y < size[1] and is_open(cell)):
            continue
        if is_goal(cell):
            path = [cell]
            while (before := came_from[path[-1]]) is not None:
                path.append(before)
            return path[::-1]
        for right, down in _WAYS:
            if (onward := (x + right, y + down)) not in came_from:
                came_from[onward] = cell
                queue.append(onward)
    return None


def _lay(net: Net, path: list[Cell], span: Span | None) -> None:
    """Routes all but the first and the last PE."""
    for (before, cell), (_, after) in pairwise(pairwise(path)):
        net.configs[cell] = ColorConfig(_way(cell, before), _way(cell, after), span=span)
        net.cells.add(cell)


def approaches(port: PortHandle) -> list[Cell]:
    """The PEs just outside a port, which no other path of its net may take."""
    return [_beyond(port, cell) for cell in port.cells()]


def _parallel_paths(
    lanes: list[tuple[Cell, Cell]], blocked: set[Cell], size: Cell
) -> dict[tuple[Cell, Cell], list[Cell]] | None:
    paths = {}
    used: set[Cell] = set()
    for lane in lanes:

        def is_open(cell: Cell, ends: tuple[Cell, Cell] = lane) -> bool:
            return cell not in used and (cell in ends or cell not in blocked)

        if (path := _search(lane[0], lane[1].__eq__, is_open, size)) is None:
            return None
        paths[lane] = path
        used.update(path)
    return paths


def connect(
    net: Net, tx: PortHandle, rx: PortHandle, reserved: set[Cell], size: Cell, span: Span | None
) -> None:
    """Joins the PEs of two ports one to one, in the order of their coordinates."""
    ends = {
        (_beyond(tx, sender), _beyond(rx, receiver)): (sender, receiver)
        for sender, receiver in zip(tx.cells(), rx.cells(), strict=True)
        if (_beyond(tx, sender), _beyond(rx, receiver)) != (receiver, sender)
    }
    lanes, blocked = list(ends), net.cells | reserved
    paths = None
    if net.cells.isdisjoint(cell for lane in lanes for cell in lane):
        paths = _parallel_paths(lanes, blocked, size)
        if paths is None:
            paths = _parallel_paths(lanes[::-1], blocked, size)
    if paths is None:
        raise refuse(f"a connection from `{tx.name}` to `{rx.name}`, with no free path on one color,", span)
    for lane, path in paths.items():
        _lay(net, [ends[lane][0], *path, ends[lane][1]], span)


def attach(
    net: Net,
    port: PortHandle,
    wanted: Cell | None,
    occupied: Collection[Cell],
    reserved: set[Cell],
    size: Cell,
    span: Span | None,
) -> Cell:
    """Joins a port of one PE to an I/O PE, by default the nearest that has no code. Returns that PE."""
    (inside,), (start,) = port.cells(), approaches(port)
    path = _search(
        start,
        lambda cell: cell not in occupied if wanted is None else cell == wanted,
        lambda cell: cell not in net.cells and (cell == start or cell not in reserved),
        size,
    )
    if path is None:
        raise refuse(f"a stream at `{port.name}`, with no free path between the port and an I/O PE,", span)
    outwards = [inside, *path, path[-1]]
    _lay(net, outwards[::-1] if port.is_input else outwards, span)
    return path[-1]
