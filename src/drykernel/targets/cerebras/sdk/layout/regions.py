"""Code regions and their ports. They record what the host says; a later call overrides an earlier one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.spans import Span, caller_span
from drykernel.targets.cerebras.image.routes import ColorConfig
from drykernel.targets.cerebras.sdk.arguments import whole_number
from drykernel.targets.cerebras.sdk.faults import invalid
from drykernel.targets.cerebras.sdk.layout.geometry import IntRectangle, IntVector
from drykernel.targets.cerebras.sdk.layout.routes import (
    Cell,
    Color,
    Edge,
    EdgeRouteInfo,
    RoutingPosition,
    checked_edge,
    color_config,
    masks_of,
)

_SYMBOL_TYPES = ("int32", "uint32", "float32", "int16", "uint16")

Area = tuple[range, range]
"""Columns and rows, within a region."""


@dataclass(frozen=True, eq=False)
class PortHandle:
    region: CodeRegion
    name: str
    color: Color
    edge: Edge
    size: int
    is_input: bool

    def cells(self) -> list[Cell]:
        return self.region.cells(self.region.along(self.edge))


@dataclass(frozen=True)
class Connection:
    tx: PortHandle
    rx: PortHandle
    span: Span | None


@dataclass(frozen=True)
class Stream:
    port: PortHandle
    location: Cell | None
    span: Span | None


class CodeRegion:
    def __init__(self, source: str | os.PathLike[str], name: str, width: int, height: int) -> None:
        self.path, self.name, self.span = os.path.abspath(source), name, caller_span()
        self.width = whole_number("create_code_region", "width", width)
        self.height = whole_number("create_code_region", "height", height)
        if self.width < 1 or self.height < 1:
            raise invalid(f"region `{name}` needs at least one PE each way, not {width}x{height}")
        self.whole: Area = range(self.width), range(self.height)
        self.origin: Cell = (0, 0)
        self.params: list[tuple[Area, str, int | Color]] = []
        self.paints: list[tuple[Area, Color, ColorConfig]] = []
        self.port_paints: list[tuple[Area, Color, ColorConfig]] = []
        """These override `paints`, whichever came first."""
        self.symbols: dict[str, tuple[NDArray[Any], Span | None]] = {}
        """The data is indexed [y, x, item]."""
        self._port_names: set[str] = set()

    def cells(self, area: Area) -> list[Cell]:
        """In the coordinates of the fabric, row by row."""
        left, top = self.origin
        return [(left + x, top + y) for y in area[1] for x in area[0]]

    def along(self, edge: Edge) -> Area:
        columns, rows = self.whole
        return {
            Edge.TOP: (columns, rows[:1]),
            Edge.BOTTOM: (columns, rows[-1:]),
            Edge.LEFT: (columns[:1], rows),
            Edge.RIGHT: (columns[-1:], rows),
        }[edge]

    def place(self, x: int, y: int) -> None:
        origin = whole_number("place", "x", x), whole_number("place", "y", y)
        if min(origin) < 0:
            raise invalid(f"region `{self.name}` is placed at ({x},{y}), outside the fabric")
        self.origin = origin

    def color(self, name: str, value: int | None = None) -> Color:
        return Color(name, value, _region=self.name)

    def set_param(self, coord: IntVector, name: str | Color, value: int | Color | None = None) -> None:
        self._set_param(self._one(coord), name, value)

    def set_param_all(self, name: str | Color, value: int | Color | None = None) -> None:
        self._set_param(self.whole, name, value)

    def set_param_range(
        self, rect: IntRectangle, name: str | Color, value: int | Color | None = None
    ) -> None:
        self._set_param(self._area(rect), name, value)

    def paint(self, coord: IntVector, color: Color, routes: Sequence[RoutingPosition]) -> None:
        self._paint(self._one(coord), color, routes)

    def paint_all(
        self, color: Color, routes: Sequence[RoutingPosition], edge_routes: Sequence[EdgeRouteInfo] = ()
    ) -> None:
        self._paint(self.whole, color, routes)
        self.paints += [(self.along(each.edge), color, each.config) for each in edge_routes]

    def paint_range(self, rect: IntRectangle, color: Color, routes: Sequence[RoutingPosition]) -> None:
        self._paint(self._area(rect), color, routes)

    def create_input_port(
        self, color: Color, edge: Edge, routes: Sequence[RoutingPosition], data_size: int, prefix: str = ""
    ) -> PortHandle:
        return self._port(color, edge, routes, data_size, prefix, is_input=True)

    def create_output_port(
        self, color: Color, edge: Edge, routes: Sequence[RoutingPosition], data_size: int, prefix: str = ""
    ) -> PortHandle:
        return self._port(color, edge, routes, data_size, prefix, is_input=False)

    def set_symbol_all(self, symbol: str, data: NDArray[Any], width: int, height: int) -> None:
        """Cuts a matrix into one block for each PE."""
        if not isinstance(data, np.ndarray) or data.dtype.name not in _SYMBOL_TYPES:
            raise invalid(f"the data of `{symbol}` must be an array of {', '.join(_SYMBOL_TYPES)}")
        if min(width, height) < 1 or data.size != width * height:
            raise invalid(f"the data of `{symbol}` has {data.size:,} items, not {width}x{height}")
        if width % self.width or height % self.height:
            raise invalid(
                f"the {width}x{height} items of `{symbol}` do not divide among "
                f"the {self.width}x{self.height} PEs of region `{self.name}`"
            )
        blocks = data.reshape(self.height, height // self.height, self.width, -1).swapaxes(1, 2)
        self.symbols[symbol] = blocks.reshape(self.height, self.width, -1).copy(), caller_span()

    def _one(self, coord: IntVector) -> Area:
        x, y = coord
        return self._area(IntRectangle(IntVector(x, y), IntVector(x + 1, y + 1)))

    def _area(self, rect: IntRectangle) -> Area:
        (left, top), (right, bottom) = rect
        if not (0 <= left <= right <= self.width and 0 <= top <= bottom <= self.height):
            raise invalid(
                f"{right - left}x{bottom - top} PEs from ({left},{top}) do not lie in "
                f"region `{self.name}`, which has {self.width}x{self.height}"
            )
        return range(left, right), range(top, bottom)

    def _set_param(self, area: Area, name: str | Color, value: Any) -> None:
        if isinstance(name, Color):
            name, value = name.get_local_param_name(), name
        self.params.append(
            (area, name, value if isinstance(value, Color) else whole_number("set_param", "value", value))
        )

    def _paint(self, area: Area, color: Color, routes: Sequence[RoutingPosition]) -> None:
        self.paints.append((area, _checked_color(color), color_config(masks_of(routes), caller_span())))

    def _port(
        self,
        color: Color,
        edge: Edge,
        routes: Sequence[RoutingPosition],
        size: int,
        prefix: str,
        *,
        is_input: bool,
    ) -> PortHandle:
        name = f"{prefix}{self.name}_{_checked_color(color).get_local_param_name()}"
        if name in self._port_names:
            raise invalid(f"there is a port `{name}` already; give this one a `prefix`")
        self._port_names.add(name)
        outside: int = checked_edge(edge).value.value
        masks = tuple((rx | outside, tx) if is_input else (rx, tx | outside) for rx, tx in masks_of(routes))
        self.port_paints.append((self.along(edge), color, color_config(masks, caller_span())))
        return PortHandle(self, name, color, edge, whole_number("create_port", "data_size", size), is_input)


def _checked_color(color: Color) -> Color:
    if not isinstance(color, Color):
        raise invalid(f"a `Color` is needed here, not {color!r}")
    return color
