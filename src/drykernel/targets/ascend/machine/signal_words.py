"""One signal word's updates, and what a wait on it may rely on.

A wait is ordered only after what it could not have passed without. Of all the sets of updates that would
have let it pass, it learns what every one of them knows. So a threshold that is too low, or that an earlier
round has met, leaves the data unordered under any schedule. Where additions of both signs, or additions and
sets, are outstanding together, it learns from all of them: a race may be missed, but none is invented.
"""

from __future__ import annotations

import bisect
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING

from drykernel import _native

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.seats import Seat

Knowledge = _native.Knowledge


class Comparison(IntEnum):
    """In the order of `WaitCmp`."""

    EQ = 0
    NE = 1
    GT = 2
    GE = 3
    LT = 4
    LE = 5

    @property
    def holds(self) -> Callable[[int, int], bool]:
        return _OPERATORS[self]

    @property
    def wording(self) -> str:
        return ("", "other than ", "more than ", "at least ", "less than ", "at most ")[self]


_OPERATORS = operator.eq, operator.ne, operator.gt, operator.ge, operator.lt, operator.le


def wrapped(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


@dataclass(slots=True)
class Update:
    seat: Seat
    site: int
    amount: int
    released: Knowledge
    tick: int
    """Whoever knows the seat's scalar unit up to this time knows of the update."""
    number: int = 0
    """Its place among the word's updates."""
    total: int = 0
    """Of its chain's amounts, up to and with it."""

    def is_known(self, known: Knowledge) -> bool:
        return known.tick_of(self.seat.actor.native) >= self.tick


Chains = dict["Seat", list[Update]]
"""Each core's updates, in program order."""
_TICK, _NUMBER = operator.attrgetter("tick"), operator.attrgetter("number")


def _num_known(chain: list[Update], known: Knowledge) -> int:
    return bisect.bisect_right(chain, known.tick_of(chain[0].seat.actor.native), key=_TICK)


@dataclass(eq=False)
class Word:
    """Its history since something other than a `TNOTIFY` last changed it."""

    base: int
    value: int
    is_undefined: bool
    adds: Chains = field(default_factory=dict)
    sets: Chains = field(default_factory=dict)
    num_updates: int = 0
    signs: set[bool] = field(default_factory=set)
    exact_wait: Update | None = None
    """The last wait that passed because the word was equal to its `amount`."""

    _last_join: tuple[list[int], Knowledge] | None = None

    def record(self, update: Update, is_set: bool) -> None:
        chain = (self.sets if is_set else self.adds).setdefault(update.seat, [])
        self.num_updates += 1
        update.number, update.total = self.num_updates, update.amount + (chain[-1].total if chain else 0)
        chain.append(update)
        self.value = wrapped(update.amount if is_set else self.value + update.amount)
        if not is_set and update.amount:
            self.signs.add(update.amount > 0)

    def last_known_set(self, known: Knowledge) -> Update | None:
        seen = (chain[count - 1] for chain in self.sets.values() if (count := _num_known(chain, known)))
        return max(seen, key=_NUMBER, default=None)

    def known_value(self, known: Knowledge) -> int:
        """What it would hold if only the updates that are `known` had been made."""
        last_set = self.last_known_set(known)
        value, since = (self.base, 0) if last_set is None else (last_set.amount, last_set.number)
        for chain in self.adds.values():
            first, stop = bisect.bisect_right(chain, since, key=_NUMBER), _num_known(chain, known)
            if first < stop:
                value += chain[stop - 1].total - chain[first].total + chain[first].amount
        return wrapped(value)

    def everything(self, known: Knowledge) -> Knowledge:
        for chain in (*self.adds.values(), *self.sets.values()):
            known = known.joined(chain[-1].released)
        return known

    def guaranteed(
        self, before: Knowledge, known: Knowledge, comparison: Comparison, threshold: int
    ) -> Knowledge:
        """`known`, with what follows from a wait that has passed. The waiter knew `before`."""
        value = self.known_value(before)
        if comparison.holds(value, threshold):
            return known
        adds, sets = (
            [(chain, count) for chain in chains.values() if (count := _num_known(chain, before)) < len(chain)]
            for chains in (self.adds, self.sets)
        )
        offers: list[Update] = []
        if sets and not adds:
            for chain, count in sets:
                later = (chain[at] for at in range(count, len(chain)))
                if first := next((each for each in later if comparison.holds(each.amount, threshold)), None):
                    offers.append(first)
            weights, needed = [1] * len(offers), 1
        elif adds and not sets and len(self.signs) == 1:
            needed = abs(threshold - value) + (comparison in (Comparison.NE, Comparison.GT, Comparison.LT))
            for chain, count in adds:
                weight = 0
                while count < len(chain) and weight < needed:
                    offers.append(chain[count])
                    weight += abs(chain[count].amount)
                    count += 1
            weights = [abs(offer.amount) for offer in offers]
        else:
            return self.everything(known)
        if not offers or sum(weights) < needed:
            return self.everything(known)
        if sum(weights) - min(weights) >= needed:
            return known.joined_quorum([offer.released for offer in offers], weights, needed)
        # With the updates that each knows already, all the cores at a barrier need the same ones.
        latest = {
            seat: chain[at - 1] for seat, chain in self.adds.items() if (at := _num_known(chain, before))
        }
        latest.update((offer.seat, offer) for offer in offers)
        return known.joined(self._joined(sorted(latest.values(), key=_NUMBER)))

    def _joined(self, offers: list[Update]) -> Knowledge:
        numbers = [offer.number for offer in offers]
        if self._last_join is None or self._last_join[0] != numbers:
            self._last_join = numbers, functools.reduce(Knowledge.joined, (each.released for each in offers))
        return self._last_join[1]
