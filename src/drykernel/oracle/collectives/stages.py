"""Finds the files of a set, sorts them into stages, and says what each should hold.

Every size is checked here, before any value is read.
"""

from __future__ import annotations

import filecmp
import itertools
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from drykernel.core.errors import InvalidInputError
from drykernel.oracle.collectives import parts, storage
from drykernel.oracle.collectives.operations import REDUCING, SCATTERING, Collective, folded, known_op
from drykernel.oracle.collectives.parts import REDUCED, Claimed, Part, Spread, Stacked
from drykernel.oracle.files import wrong_size

_FILE = re.compile(r"rank(0|[1-9][0-9]*)_(?:(.+)_)?(input|golden|output)\.bin")
_SHORT_NAMES = {"rs": "reduce-scatter", "ag": "all-gather"}
Found = dict[tuple[str, str], set[int]]
"""The ranks that have a file, by stage and role."""


@dataclass(frozen=True, eq=False)
class Target:
    """A file to judge."""

    rank: int
    path: Path
    part: Part


@dataclass(eq=False)
class Stage:
    label: str
    """As in the files' names. Empty for the collective's own files."""
    name: str
    op: str | None
    """The collective whose result on the inputs the stage leaves, if that is known."""
    roles: tuple[str, ...] = ("golden", "output")
    """Which of the files with its label are its own."""
    goldens: list[Target] = field(default_factory=list)
    outputs: list[Target] = field(default_factory=list)
    from_inputs: bool = False
    claims: list[Path] = field(default_factory=list)
    """Each rank's golden, if those are what says whose share an element is."""


class Survey:
    """The stages of the set in `folder`, in the order in which they run."""

    def __init__(
        self, collective: Collective, folder: Path, wanted: str | None, tile_is_certain: bool
    ) -> None:
        self._collective, self._folder, self._tile_is_certain = collective, folder, tile_is_certain
        self._found = _files_in(folder)
        self.notes: list[str] = []
        self.extra_ranks = sorted(
            {r for ranks in self._found.values() for r in ranks if r >= collective.ranks}
        )
        labels = {label for label, role in self._found if role != "input"} | {""}
        self.all = [self._stage(label, labels) for label in labels]
        self._set_shares_apart()
        self.all.sort(key=_order)
        self.stages = self.all if wanted is None else self._chosen(wanted)
        for stage in self.stages:
            self._plan(stage)
        if not any(target.part.size for stage in self.stages for target in stage.outputs):
            stage = self.stages[-1]
            name = storage.file_name(self._receivers(stage)[0], "output", stage.label)
            raise InvalidInputError(
                f"there is nothing to verify: {folder} has no output files, such as {name}"
            )

    def _stage(self, label: str, labels: set[str]) -> Stage:
        collective = self._collective
        if not label:
            return Stage(label, collective.op, collective.op)
        name = _stage_name(label)
        others = {collective.op, *map(_stage_name, labels)}
        op = known_op(name)
        if name == "barrier" and others & set(REDUCING):
            op = "reduce-scatter"  # A barrier moves no data.
        elif name == "all-gather" and others & set(REDUCING):
            op = "all-reduce"  # What is gathered is the reduced shares.
        return Stage(label, name, op)

    def _set_shares_apart(self) -> None:
        """Beside a stage that has the sum, an all-reduce's plain goldens may be the first step's shares."""
        plain = next(stage for stage in self.all if not stage.label)
        labelled = [stage for stage in self.all if stage.label]
        final = [stage for stage in labelled if stage.op == "all-reduce" and self._has(stage, "golden")]
        if plain.op != "all-reduce" or not final or any(stage.name == "reduce-scatter" for stage in labelled):
            return
        goldens = [self._path(rank, "golden") for rank in self._receivers(plain)[:2]]
        if (
            len(goldens) < 2
            or not all(map(Path.is_file, goldens))
            or filecmp.cmp(goldens[0], goldens[1], shallow=False)
        ):
            return
        if any(self._has(stage, "output") for stage in final):
            plain.name = plain.op = "reduce-scatter"
        else:
            plain.roles = ("output",)
            self.all.append(Stage("", "reduce-scatter", "reduce-scatter", ("golden",)))

    def _chosen(self, wanted: str) -> list[Stage]:
        name = _stage_name(wanted)
        chosen = [stage for stage in self.all if folded(stage.name) == folded(name)]
        if name in ("all-gather", "all-reduce") and not any(self._has(stage, "output") for stage in chosen):
            chosen += [stage for stage in self.all if stage.op == "all-reduce" and stage not in chosen]
        if not chosen:
            names = ", ".join(dict.fromkeys(stage.name for stage in self.all))
            raise InvalidInputError(f"{self._folder} has no files of a stage {wanted!r}; it has {names}")
        return chosen

    def _has(self, stage: Stage, role: str) -> bool:
        ranks = self._found.get((stage.label, role), ()) if role in stage.roles else ()
        return any(rank in self._receivers(stage) for rank in ranks)

    def _receivers(self, stage: Stage) -> range:
        return parts.receivers(self._collective, stage.op or "")

    def _path(self, rank: int, role: str, label: str = "") -> Path:
        return self._folder / storage.file_name(rank, role, label)

    def golden_stage(self, stage: Stage) -> Stage | None:
        """The stage itself if it has goldens, or else one that leaves the same values."""
        alike = [other for other in self.all if stage.op is not None and other.op == stage.op]
        return next((other for other in (stage, *alike) if self._has(other, "golden")), None)

    def golden_path(self, stage: Stage, rank: int) -> Path:
        return self._path(rank, "golden", (self.golden_stage(stage) or stage).label)

    def _plan(self, stage: Stage) -> None:
        collective = self._collective
        senders = parts.senders(collective, stage.op or "")
        stage.from_inputs = stage.op is not None and any(
            r in senders for r in self._found.get(("", "input"), ())
        )
        for rank in senders if stage.from_inputs else ():
            self._fitting(self._path(rank, "input"), [Part(collective.shape)])
        if self._has(stage, "output") and not stage.from_inputs and self.golden_stage(stage) is None:
            lacking = "the inputs nor" if stage.op else "a collective's name nor"
            raise InvalidInputError(
                f"the {stage.name} outputs cannot be checked: there is neither {lacking} "
                f"{self.golden_path(stage, self._receivers(stage)[0])}"
            )
        forms = self._forms(stage)
        for role, targets in (("golden", stage.goldens), ("output", stage.outputs)):
            for rank in self._receivers(stage) if self._has(stage, role) else ():
                path = self._path(rank, role, stage.label)
                if any(form.size == 0 for form in forms[rank]) and not path.exists():
                    continue  # An empty share needs no file.
                part = self._fitting(path, forms[rank])
                if isinstance(part, Spread) and stage.claims:
                    part = Claimed(part.shape, part.source, stage.claims[rank], path)
                targets.append(Target(rank, path, part))
        if idle := sorted(
            self._found.get((stage.label, "output"), set()) - {*self._receivers(stage), *self.extra_ranks}
        ):
            self.notes.append(
                f"the outputs of {storage.ranks_text(idle)} were not read: only the root gets a result"
            )

    def _forms(self, stage: Stage) -> dict[int, list[Part]]:
        collective, ranks = self._collective, self._receivers(stage)
        item_bytes = collective.number.dtype.itemsize
        goldens = [self.golden_path(stage, rank) for rank in ranks]
        counts = [path.stat().st_size // item_bytes if path.is_file() else 0 for path in goldens]
        if stage.op is None:
            # Only the golden can tell the size, and an empty one would pass anything.
            return {
                rank: [Part(self._shape_of(count or collective.size))] for rank, count in enumerate(counts)
            }
        forms = {rank: parts.forms(collective, stage.op, rank) for rank in ranks}
        if stage.op in SCATTERING and not self._tile_is_certain and collective.ranks > 1:
            if all(count == collective.size for count in counts):
                stage.claims = goldens
            elif sum(counts) == collective.size and collective.tile is None:
                source = REDUCED if stage.op in REDUCING else collective.root
                for rank, stop in enumerate(itertools.accumulate(counts)):
                    share = range(stop - counts[rank], stop)
                    if counts[rank] != forms[rank][0].size:
                        self._note_once(
                            "the shares are not the usual rows, and follow the sizes of the goldens"
                        )
                    forms[rank][0] = Stacked(self._shape_of(len(share)), range(source, source + 1), share)
        if not stage.from_inputs and self.golden_stage(stage) is not None:
            for rank, golden in zip(ranks, goldens, strict=True):
                if golden.exists() or all(form.size for form in forms[rank]):
                    forms[rank] = [self._fitting(golden, forms[rank])]
                else:
                    forms[rank] = [Part((0,))]
        return forms

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _shape_of(self, count: int) -> tuple[int, ...]:
        rows, rest = divmod(count, self._collective.columns)
        return (count,) if rest else (rows, *self._collective.shape[1:])

    def _fitting(self, path: Path, forms: list[Part]) -> Part:
        number, size_bytes = self._collective.number, storage.size_of(path)
        for form in forms:
            if number.size_bytes(form.size) == size_bytes:
                return form
        if not size_bytes:
            raise InvalidInputError(f"{path} is empty")
        forms = [form for form in forms if form.size]
        if not forms:
            raise InvalidInputError(f"{path} has {size_bytes:,} bytes, but that rank's share is empty")
        message = wrong_size(str(path), size_bytes, number, forms[0].shape).message
        for form in forms[1:]:
            what = "at full size" if isinstance(form, Spread) else "as its tiles alone"
            message += f"\n{what}, the share would take {number.size_bytes(form.size):,} bytes"
        raise InvalidInputError(message)


def _stage_name(label: str) -> str:
    return _SHORT_NAMES.get(folded(label)) or known_op(label) or label.lower()


def _order(stage: Stage) -> tuple[int, bool, str]:
    phase = 1 if stage.name == "barrier" else 0 if stage.op == "reduce-scatter" else 3 if stage.op else 2
    return phase, not stage.label, stage.label


def _files_in(folder: Path) -> Found:
    found: Found = defaultdict(set)
    try:
        names = os.listdir(folder)
    except OSError as error:
        raise InvalidInputError(f"cannot read {folder}: {str(error.strerror).lower()}") from None
    for match in filter(None, map(_FILE.fullmatch, names)):
        found[match[2] or "", match[3]].add(int(match[1]))
    return dict(found)
