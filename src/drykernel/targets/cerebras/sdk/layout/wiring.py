"""Turns regions, connections and streams into what each PE runs and routes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from drykernel.core.spans import Span
from drykernel.targets.cerebras import library
from drykernel.targets.cerebras.arch import Arch
from drykernel.targets.cerebras.csl.hardware.rectangle import MAX_PES, MAX_SIDE
from drykernel.targets.cerebras.sdk.faults import invalid, refuse
from drykernel.targets.cerebras.sdk.layout import paths
from drykernel.targets.cerebras.sdk.layout.nets import Net, Nets
from drykernel.targets.cerebras.sdk.layout.regions import CodeRegion, Connection, Stream
from drykernel.targets.cerebras.sdk.layout.routes import Cell, Color
from drykernel.targets.cerebras.sdk.layout.streams import HostEnd

_RELAY = os.path.join(library.ROOT, "stream_relay.csl")
_MAX_BATCH = 1 << 14
_MARGIN = 2
"""Free columns and rows that a path may use beyond the regions."""


@dataclass
class Tile:
    path: str
    owner: str
    span: Span | None
    params: dict[str, int | Net] = field(default_factory=dict)


class Wiring:
    def __init__(
        self,
        arch: Arch,
        regions: Sequence[CodeRegion],
        connections: Sequence[Connection],
        streams: Sequence[Stream],
    ) -> None:
        corners = [(each.origin[0] + each.width, each.origin[1] + each.height) for each in regions]
        corners += [(each.location[0] + 1, each.location[1] + 1) for each in streams if each.location]
        width, height = map(max, zip(*corners, strict=True))
        if max(width, height) > MAX_SIDE or width * height > MAX_PES:
            raise refuse(f"a layout of {width}x{height} PEs, over {MAX_PES:,} PEs or {MAX_SIDE:,} a side,")
        colors = [color for each in regions for _, color, _ in (*each.paints, *each.port_paints)]
        colors += [value for each in regions for _, _, value in each.params if isinstance(value, Color)]
        self.nets = Nets(colors)
        self.tiles: dict[Cell, Tile] = {}
        for connection in connections:
            self.nets.join(connection.tx.color, connection.rx.color, connection.span)
        for region in regions:
            self._place(region)
        margin = _MARGIN + max((len(each.tx.cells()) for each in connections), default=0) + len(streams)
        relays = self._route(connections, streams, (width + margin, height + margin))
        self.nets.allocate(arch)
        self.host_ends = self._open_to_host(relays)
        cells = [*self.tiles, *(cell for net in self.nets.all() for cell in net.cells)]
        self.width, self.height = (max(axis) + 1 for axis in zip(*cells, strict=True))

    def _occupy(self, cell: Cell, tile: Tile) -> None:
        if (first := self.tiles.setdefault(cell, tile)) is not tile:
            raise invalid(f"{first.owner} and {tile.owner} overlap at PE ({cell[0]},{cell[1]})", tile.span)

    def _place(self, region: CodeRegion) -> None:
        for cell in region.cells(region.whole):
            self._occupy(cell, Tile(region.path, f"region `{region.name}`", region.span))
        for area, name, value in region.params:
            cells = region.cells(area)
            given = self.nets[value] if isinstance(value, Color) else value
            if isinstance(given, Net):
                given.cells.update(cells)
            for cell in cells:
                self.tiles[cell].params[name] = given
        for area, color, config in (*region.paints, *region.port_paints):
            cells = region.cells(area)
            self.nets[color].cells.update(cells)
            self.nets[color].configs.update(dict.fromkeys(cells, config))

    def _route(
        self, connections: Sequence[Connection], streams: Sequence[Stream], size: Cell
    ) -> list[tuple[Stream, Cell]]:
        reserved: dict[Net, set[Cell]] = {}
        ports = [port for each in connections for port in (each.tx, each.rx)]
        for port in (*ports, *(each.port for each in streams)):
            reserved.setdefault(self.nets[port.color], set()).update(paths.approaches(port))
        for connection in connections:
            net = self.nets[connection.tx.color]
            paths.connect(net, connection.tx, connection.rx, reserved[net], size, connection.span)
        relays = []
        # Locations that the host has chosen come first, so that no other stream takes them.
        for stream in sorted(streams, key=lambda stream: stream.location is None):
            net = self.nets[stream.port.color]
            cell = paths.attach(
                net, stream.port, stream.location, self.tiles, reserved[net], size, stream.span
            )
            self._occupy(cell, Tile(_RELAY, f"the I/O PE of stream `{stream.port.name}`", stream.span))
            relays.append((stream, cell))
        return relays

    def _open_to_host(self, relays: Sequence[tuple[Stream, Cell]]) -> list[HostEnd]:
        """The machine keeps one color for each way between the host and the I/O PEs."""
        spare, ends = self.nets.unused(), []
        if relays and len(spare) < 2:
            raise refuse("a layout with streams that leaves fewer than two colors unused")
        for stream, cell in relays:
            port = stream.port
            number = spare[-1 if port.is_input else -2]
            host, fabric = Net("host", number), self.nets[port.color]
            source, destination = (host, fabric) if port.is_input else (fabric, host)
            batch = min(max(port.size, 1), _MAX_BATCH)
            self.tiles[cell].params.update(source=source, destination=destination, batch=batch)
            ends.append(HostEnd(port.name, cell, number, port.is_input))
        return ends
