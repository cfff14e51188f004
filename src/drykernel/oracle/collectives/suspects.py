"""The ways in which a collective goes wrong, each as a recipe for the values that it would leave."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle import loops
from drykernel.oracle.collectives.operations import REDUCTIONS, Collective
from drykernel.oracle.collectives.parts import REDUCED
from drykernel.oracle.collectives.storage import ranks_text
from drykernel.oracle.loops import Array

MAX_RANKS = 256
"""Beyond this, trying each rank in turn takes too long."""
_NOUNS = {"sum": "sum", "prod": "product", "max": "maximum", "min": "minimum"}
_MAX_REPEATS = 16


@dataclass(frozen=True)
class Suspect:
    text: str
    """With `{}` for the place."""
    ranks: tuple[int, ...] = ()
    """Whose inputs are reduced, with repeats. None leave zeros."""
    op: str = "sum"
    divisor: int = 1
    vague_text: str = ""
    """For where the data cannot tell it from the same fault of another rank."""

    def matches(self, actual: Array, input_of: Callable[[int], Array]) -> NDArray[np.bool_]:
        rounds = actual.dtype.kind not in "iu" and len(self.ranks) > 1 and self.op in ("sum", "prod")
        limits, rtol = np.empty(actual.size) if rounds else None, 0.0
        inputs = [input_of(rank) for rank in self.ranks] or [np.zeros_like(actual)]
        values = loops.reduce(inputs, self.op, limits)
        if self.divisor > 1 and limits is not None:
            values, limits = values.astype(np.float64) / self.divisor, limits / self.divisor
            rtol = 2.0 ** (1 - loops.precision(actual.dtype)[0])
        marks = np.empty(actual.size, np.uint8)
        loops.scan(actual, values, 0.0, rtol, limits=limits, marks=marks, threads=1)
        return np.asarray(marks == 0)


ZEROS = Suspect("the wrong values in {} are all zero, as if nothing was written there")


def suspects(
    collective: Collective, source: int, rank: int, actual: Array, inputs: Sequence[Array]
) -> Iterator[Suspect]:
    """For wrong values on `rank` that should have come from `source`. The likeliest come first."""
    everyone = tuple(range(collective.ranks))
    if source != REDUCED:
        yield ZEROS
        for other in everyone:
            text = f"rank {other}'s values are in {{}}, where rank {source}'s belong"
            yield Suspect(
                text, (other,), vague_text=f"another rank's values are in {{}}, not rank {source}'s"
            )
        return
    op = collective.reduce
    verb = "added" if op == "sum" else "multiplied in"
    yield ZEROS
    for other in everyone if collective.ranks > 1 else ():
        rest = everyone[:other] + everyone[other + 1 :]
        yield Suspect(
            f"rank {other} is missing from {{}}", rest, op, vague_text="one rank is missing from {}"
        )
    for other in everyone if op in ("sum", "prod") else ():
        text = f"rank {other} was {verb} twice in {{}}"
        yield Suspect(text, (*everyone, other), op, vague_text=f"one rank was {verb} twice in {{}}")
    for other in (rank, *everyone[:rank], *everyone[rank + 1 :]):
        text = f"only rank {other}'s input is in {{}}: nothing was reduced there"
        yield Suspect(text, (other,), vague_text="only one rank's input is in {}: nothing was reduced there")
    for other_op in REDUCTIONS:
        yield Suspect(f"the {_NOUNS[other_op]} was taken in {{}}, not the {_NOUNS[op]}", everyone, other_op)
    if op == "sum":
        if collective.number.is_float:
            yield Suspect("the mean was taken in {}, not the sum", everyone, divisor=collective.ranks)
        yield from _fitted(actual, inputs)


def _fitted(actual: Array, inputs: Sequence[Array]) -> Iterator[Suspect]:
    """Any other mix of missing and repeated ranks: least squares says how often each was added."""
    terms, sums = np.stack(inputs, axis=1).astype(np.float64), actual.astype(np.float64)
    # With few values, some mix would fit whatever they are.
    for count in (len(inputs) + 8, 4 * len(inputs) + 8):
        if (
            min(count, sums.size) < len(inputs) + 8
            or not np.isfinite(sums[:count] + terms[:count].sum(1)).all()
        ):
            return
        weights, _, independent, _ = np.linalg.lstsq(terms[:count], sums[:count], rcond=None)
        if independent < len(inputs) or not ((weights > -0.5) & (weights < _MAX_REPEATS)).all():
            continue
        times = np.rint(weights).astype(int)
        clauses = []
        for repeats in sorted(set(times.tolist()) - {1}):
            ranks = np.flatnonzero(times == repeats).tolist()
            one = len(ranks) == 1
            added = f"{'was' if one else 'were'} added {'twice' if repeats == 2 else f'{repeats} times'}"
            clauses.append(
                f"{ranks_text(ranks)} " + (added if repeats else f"{'is' if one else 'are'} missing")
            )
        text = " and ".join(clauses) + (" in {}" if times.max() > 1 else " from {}")
        yield Suspect(text, tuple(np.repeat(np.arange(len(inputs)), times).tolist()))
