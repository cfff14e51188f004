"""Checks on the check itself: do the goldens' shares cover the array, and does the tolerance bite?"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drykernel.core.findings import Finding, Kind, Severity
from drykernel.core.wording import counted, subscripted
from drykernel.oracle import loops
from drykernel.oracle.collectives import storage
from drykernel.oracle.collectives.judge import Standard
from drykernel.oracle.collectives.operations import REDUCING, Collective
from drykernel.oracle.collectives.parts import REDUCED, Truth, claims
from drykernel.oracle.collectives.stages import Stage
from drykernel.oracle.collectives.storage import Window
from drykernel.oracle.collectives.team import Team
from drykernel.oracle.shapes import span_text
from drykernel.oracle.tolerances import EXACT

_SAMPLED_ELEMENTS = 4096
_SAMPLED_RANKS = 8

_Stretch = tuple[str, int, int, int, tuple[int, ...]]
"""A gap or an overlap within a window: its first and last element, its size, and who has the first."""


def coverage(collective: Collective, folder: Path, stage: Stage, team: Team) -> Iterator[Finding]:
    """Without the inputs, a gap cannot be told from a result of zero."""

    def work(window: Window, found: list[_Stretch]) -> None:
        truth = Truth(collective, folder, window)
        claimed = np.stack([claims(truth.read(path)) for path in stage.claims])
        holders = claimed.sum(axis=0, dtype=np.int32)
        gaps = holders == 0 if stage.from_inputs else np.zeros(window.size, bool)
        if gaps.any():
            gaps &= ~truth.unclaimable(REDUCED if stage.op in REDUCING else collective.root)
        for kind, flags in (("gap", gaps), ("overlap", holders > 1)):
            if (at := np.flatnonzero(flags)).size:
                who = tuple(np.flatnonzero(claimed[:, at[0]]).tolist())
                found.append((kind, window.start + int(at[0]), window.start + int(at[-1]), at.size, who))

    windows = storage.windows(collective)
    results: list[list[_Stretch]] = team.spread("checking the shares", windows, len(windows), work, list)
    for kind, state in (("gap", "no rank's share"), ("overlap", "more than one rank's share")):
        if not (stretches := sorted(each for found in results for each in found if each[0] == kind)):
            continue
        _, first, _, _, who = stretches[0]
        rows = span_text("row", first // collective.columns, stretches[-1][2] // collective.columns + 1)
        place = subscripted("", [int(index) for index in np.unravel_index(first, collective.shape)])
        holders = f", which {storage.ranks_text(who)} have" if who else ""
        count = counted(sum(each[3] for each in stretches), "element")
        yield Finding(
            Kind.LAYOUT_MISMATCH,
            Severity.ERROR,
            f"wrong golden: the shares of {stage.name} have {'a gap' if kind == 'gap' else 'an overlap'}, "
            f"with {count} in {state}",
            notes=(
                f"they lie in {rows}; the first is {place}{holders}",
                f"a rank's share is where its golden, such as {stage.claims[0].name}, is not zero",
            ),
            help="together the shares must cover each element once",
            subject=f"{kind} in {stage.claims[0].name}",
        )


def blind_tolerance(collective: Collective, folder: Path, standard: Standard) -> Finding | None:
    """Drops a rank from a sample of the real data, and warns if most of what that changes still passes."""
    if collective.ranks == 1 or (standard.tolerance is None and not collective.rounds):
        return None
    tolerance, dtype = standard.tolerance or EXACT, collective.number.dtype
    count = min(collective.size, max(_SAMPLED_ELEMENTS * 8 // max(collective.ranks, 8), 64))
    starts = sorted({0, (collective.size - count) // 2, collective.size - count})
    paths = [folder / storage.file_name(rank, "input") for rank in range(collective.ranks)]
    inputs = [np.concatenate([storage.read(path, dtype, at, count) for at in starts]) for path in paths]
    limits = np.empty(inputs[0].size) if standard.tolerance is None else None
    expected = loops.reduce(inputs, collective.reduce, limits)
    unseen = {}
    for rank in range(0, collective.ranks, max(collective.ranks // _SAMPLED_RANKS, 1)):
        without = loops.reduce(inputs[:rank] + inputs[rank + 1 :], collective.reduce)
        if changed := loops.scan(without, expected).mismatches:
            caught = loops.scan(without, expected, tolerance.atol, tolerance.rtol, limits=limits).mismatches
            unseen[rank] = 1 - caught / changed
    rank = max(unseen, key=unseen.__getitem__, default=0)
    if unseen.get(rank, 0) <= 0.5:
        return None
    advice = (
        "use a wider type or fewer ranks" if limits is not None else "leave it out, to get the derived bound"
    )
    return Finding(
        Kind.MISUSE,
        Severity.WARNING,
        "the tolerance would let a dropped rank pass" + ("" if unseen[rank] == 1 else " in most elements"),
        notes=(
            f"tolerance: {standard.text(collective, reduced=True)}",
            f"in a sample of these inputs without rank {rank}, {unseen[rank]:.0%} of the changed values pass",
        ),
        help=advice,
        subject="tolerance",
    )
