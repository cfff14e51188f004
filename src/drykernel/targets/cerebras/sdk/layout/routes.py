"""Symbolic colors, and the routes that are painted with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from drykernel.core.spans import Span, caller_span
from drykernel.targets.cerebras.arch import NUM_COLORS
from drykernel.targets.cerebras.image.routes import ColorConfig, Direction
from drykernel.targets.cerebras.sdk.arguments import whole_number
from drykernel.targets.cerebras.sdk.faults import invalid

MAX_POSITIONS = 4

Cell = tuple[int, int]
Masks = tuple[tuple[int, int], ...]
"""(rx, tx) for each switch position."""


class Route(Enum):
    RAMP = int(Direction.RAMP)
    EAST = int(Direction.EAST)
    WEST = int(Direction.WEST)
    NORTH = int(Direction.NORTH)
    SOUTH = int(Direction.SOUTH)


class Edge(Enum):
    """Each value is the way out of a region."""

    TOP = Route.NORTH
    BOTTOM = Route.SOUTH
    LEFT = Route.WEST
    RIGHT = Route.EAST


class Color:
    """Colors with the same global name are one color."""

    def __init__(self, name: str, value: int | None = None, *, _region: str = "") -> None:
        if value is not None and whole_number("Color", "value", value) not in range(NUM_COLORS):
            raise invalid(f"color `{name}` is given {value}, but colors go from 0 to {NUM_COLORS - 1}")
        self._name, self._region = name, _region
        self._value = None if value is None else int(value)

    def get_global_name(self) -> str:
        return f"{self._region}_{self._name}" if self._region else self._name

    def get_local_param_name(self) -> str:
        return self._name

    def get_value(self) -> int | None:
        return self._value


def _checked(routes: Iterable[Route]) -> list[Route]:
    found = list(routes)
    for route in found:
        if not isinstance(route, Route):
            raise invalid(f"a routing position takes members of `Route`, not {route!r}")
    return found


class RoutingPosition:
    def __init__(self) -> None:
        self._input: list[Route] = []
        self._output: list[Route] = []

    def set_input(self, routes: Iterable[Route]) -> RoutingPosition:
        self._input = _checked(routes)
        return self

    def set_output(self, routes: Iterable[Route]) -> RoutingPosition:
        self._output = _checked(routes)
        return self

    def add_input(self, route: Route) -> RoutingPosition:
        return self.set_input([*self._input, route])

    def add_output(self, route: Route) -> RoutingPosition:
        return self.set_output([*self._output, route])

    def get_input(self) -> list[Route]:
        return list(self._input)

    def get_output(self) -> list[Route]:
        return list(self._output)


def masks_of(routes: Sequence[RoutingPosition]) -> Masks:
    """A snapshot, since hosts reuse their positions."""
    if not isinstance(routes, Sequence) or not all(isinstance(each, RoutingPosition) for each in routes):
        raise invalid("routes are given as a list of `RoutingPosition`")
    if not 1 <= len(routes) <= MAX_POSITIONS:
        raise invalid(f"a color has 1 to {MAX_POSITIONS} routing positions, not {len(routes)}")
    return tuple(
        (sum({way.value for way in each.get_input()}), sum({way.value for way in each.get_output()}))
        for each in routes
    )


def color_config(masks: Masks, span: Span | None) -> ColorConfig:
    """A switch position records only the side that it changes."""
    switches = tuple(
        (0, tx) if rx == old_rx else (rx, 0 if tx == old_tx else tx)
        for (old_rx, old_tx), (rx, tx) in pairwise(masks)
    )
    return ColorConfig(*masks[0], switches=switches, span=span)


@dataclass(frozen=True)
class EdgeRouteInfo:
    edge: Edge
    config: ColorConfig


def checked_edge(edge: Edge) -> Edge:
    if not isinstance(edge, Edge):
        raise invalid(f"an edge is a member of `Edge`, not {edge!r}")
    return edge


def get_edge_routing(edge: Edge, routes: Sequence[RoutingPosition]) -> EdgeRouteInfo:
    return EdgeRouteInfo(checked_edge(edge), color_config(masks_of(routes), caller_span()))
