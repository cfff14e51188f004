"""Joins the colors of connected ports into nets, and gives each net a physical color."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from drykernel.core.spans import Span
from drykernel.targets.cerebras.arch import NUM_COLORS, Arch
from drykernel.targets.cerebras.image.routes import ColorConfig
from drykernel.targets.cerebras.sdk.faults import invalid, refuse
from drykernel.targets.cerebras.sdk.layout.routes import Cell, Color

# On WSE-2 a data task has its color's number, and programs number their local tasks upwards from 8.
_SAFE_COLORS = range(8)
_PREFERENCE = (*_SAFE_COLORS, *range(NUM_COLORS - 1, _SAFE_COLORS[-1], -1))


@dataclass(eq=False)
class Net:
    name: str
    number: int | None = None
    cells: set[Cell] = field(default_factory=set)
    """The PEs that route it, or that have it as a parameter."""
    configs: dict[Cell, ColorConfig] = field(default_factory=dict)

    @property
    def has_switches(self) -> bool:
        return any(config.switches for config in self.configs.values())


class Nets:
    """All colors are joined first, and only then are cells added to their nets."""

    def __init__(self, colors: Iterable[Color]) -> None:
        self._by_name: dict[str, Net] = {}
        by_number: dict[int, Net] = {}
        for color in sorted(colors, key=lambda color: color.get_value() is None):
            name, number = color.get_global_name(), color.get_value()
            net = Net(name) if number is None else by_number.setdefault(number, Net(name, number))
            known = self._by_name.setdefault(name, net)
            if number is not None and known is not net:
                raise invalid(f"color `{name}` is given two values, {known.number} and {number}")

    def __getitem__(self, color: Color) -> Net:
        return self._by_name[color.get_global_name()]

    def all(self) -> list[Net]:
        return list(dict.fromkeys(self._by_name.values()))

    def join(self, first: Color, second: Color, span: Span | None) -> None:
        kept, dropped = sorted((self[first], self[second]), key=lambda net: net.number is None)
        if kept is not dropped and dropped.number is not None:
            raise refuse(f"a connection that turns color {kept.number} into color {dropped.number}", span)
        self._by_name = {name: kept if net is dropped else net for name, net in self._by_name.items()}

    def allocate(self, arch: Arch) -> None:
        """Nets that meet on a PE get different colors."""
        taken: dict[int, set[Cell]] = {number: set() for number in _PREFERENCE}
        for net in sorted(self.all(), key=lambda net: (net.number is None, not net.has_switches)):
            allowed = arch.switch_colors if net.has_switches else range(NUM_COLORS)
            if net.number is None:
                free = [each for each in _PREFERENCE if each in allowed and taken[each].isdisjoint(net.cells)]
                if not free:
                    raise invalid(f"no color is left for `{net.name}`: its PEs use all that it could have")
                # Reports are easier to follow while each net has a number of its own.
                net.number = next(
                    (each for each in free if each in _SAFE_COLORS and not taken[each]), free[0]
                )
            elif net.number not in allowed:
                raise invalid(
                    f"on {arch.title} color {net.number} has no switches, but `{net.name}` needs them"
                )
            taken[net.number] |= net.cells

    def unused(self) -> list[int]:
        return sorted(set(range(NUM_COLORS)) - {net.number for net in self.all()})
