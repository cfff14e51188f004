"""Plans that come before a kernel: who gets which items, whether that covers all, whether it fits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from drykernel.core.errors import InvalidInputError
from drykernel.core.wording import counted
from drykernel.oracle.shapes import span_text

_MAX_NAMED = 8


def ceil_div(items: int, per_part: int) -> int:
    """How many parts of `per_part` it takes to hold `items`."""
    _require(items, per_part, "the size of a part")
    return -(-items // per_part)


def round_up(items: int, multiple: int) -> int:
    return ceil_div(items, multiple) * multiple


def split(items: int, parts: int) -> list[range]:
    """By quotient and remainder: the first `items % parts` shares get one more. Shares may be empty."""
    _require(items, parts, "the number of parts")
    quotient, remainder = divmod(items, parts)
    starts = [part * quotient + min(part, remainder) for part in range(parts + 1)]
    return [range(start, stop) for start, stop in pairwise(starts)]


def split_ceil(items: int, parts: int) -> list[range]:
    """By ceiling division: equal shares until the items run out, so the last are short or empty."""
    _require(items, parts, "the number of parts")
    size = ceil_div(items, parts)
    return [range(min(part * size, items), min((part + 1) * size, items)) for part in range(parts)]


def deal(items: int, parts: int) -> list[range]:
    """Round-robin: item `i` goes to part `i % parts`."""
    _require(items, parts, "the number of parts")
    return [range(part, items, parts) for part in range(parts)]


def _require(items: int, divisor: int, what: str) -> None:
    if items < 0:
        raise InvalidInputError(f"the number of items is {items}; it cannot be negative")
    if divisor < 1:
        raise InvalidInputError(f"{what} is {divisor}; it must be at least 1")


@dataclass(frozen=True)
class Coverage:
    """True if every item belongs to exactly one share. Shares are known by their position."""

    items: int
    gaps: tuple[range, ...]
    overlaps: tuple[tuple[range, tuple[int, ...]], ...]
    """Items, and the shares that all claim them."""
    outside: tuple[tuple[range, tuple[int, ...]], ...]
    """Items that do not exist, and the shares that claim them."""

    def __bool__(self) -> bool:
        return not (self.gaps or self.overlaps or self.outside)

    def problems(self, item: str = "item", share: str = "share") -> list[str]:
        def named(items: range) -> str:
            return span_text(item, items.start, items.stop)

        def owners(numbers: tuple[int, ...]) -> str:
            return " and ".join(f"{share} {number}" for number in numbers)

        lines = [f"gap: no {share} has {named(gap)}" for gap in self.gaps]
        lines += [f"overlap: {owners(who)} have {named(items)}" for items, who in self.overlaps]
        lines += [f"out of range: {named(items)} of {owners(who)}" for items, who in self.outside]
        return lines

    def __str__(self) -> str:
        lines = self.problems()
        more = [f"and {len(lines) - _MAX_NAMED:,} more"] if len(lines) > _MAX_NAMED else []
        return "\n".join(lines[:_MAX_NAMED] + more) or f"each of {counted(self.items, 'item')} has one share"


def check_coverage(items: int, shares: Iterable[Iterable[int]]) -> Coverage:
    """Each share is a `range`, or any collection of item numbers."""
    _require(items, 1, "")
    changes: dict[int, list[tuple[int, int]]] = defaultdict(list, {0: [], items: []})
    for number, share in enumerate(shares):
        for run in _runs(share):
            changes[run.start].append((number, 1))
            changes[run.stop].append((number, -1))
    gaps, overlaps, outside = [], [], []
    holders: list[int] = []
    for start, stop in pairwise(sorted(changes)):
        for number, change in changes[start]:
            holders.append(number) if change > 0 else holders.remove(number)
        run, who = range(start, stop), tuple(sorted(holders))
        if not 0 <= start < items:
            outside += [(run, who)] if who else []
        elif not who:
            gaps.append(run)
        elif len(who) > 1:
            overlaps.append((run, who))
    return Coverage(items, tuple(gaps), tuple(overlaps), tuple(outside))


def _runs(share: Iterable[int]) -> list[range]:
    if isinstance(share, range) and share.step == 1:
        return [share] if share else []
    runs: list[range] = []
    for item in sorted(map(int, share)):
        if runs and runs[-1].stop == item:
            runs[-1] = range(runs[-1].start, item + 1)
        else:
            runs.append(range(item, item + 1))
    return runs


@dataclass(frozen=True)
class Budget:
    """True if the needs fit the capacity."""

    capacity: int
    needs: tuple[tuple[str, int], ...]
    """Who needs how much, after alignment."""
    unit: str = "byte"

    @property
    def total(self) -> int:
        return sum(size for _, size in self.needs)

    @property
    def spare(self) -> int:
        """Negative if the needs do not fit."""
        return self.capacity - self.total

    def __bool__(self) -> bool:
        return self.spare >= 0

    def __str__(self) -> str:
        terms = " + ".join(f"{size:,} ({name})" if name else f"{size:,}" for name, size in self.needs) or "0"
        fit = "fit" if self else "do not fit"
        rest = f"{self.spare:,} to spare" if self else f"{-self.spare:,} too many"
        return f"{terms} = {counted(self.total, self.unit)} {fit} in {self.capacity:,}: {rest}"


def budget(
    capacity: int, needs: Mapping[str, int] | Sequence[int], *, alignment: int = 1, unit: str = "byte"
) -> Budget:
    """Add up `needs`, each rounded up to `alignment`, against `capacity`."""
    named = list(needs.items()) if isinstance(needs, Mapping) else [("", size) for size in needs]
    if capacity < 0 or any(size < 0 for _, size in named):
        raise InvalidInputError("a capacity or a need cannot be negative")
    return Budget(capacity, tuple((name, round_up(size, alignment)) for name, size in named), unit)
