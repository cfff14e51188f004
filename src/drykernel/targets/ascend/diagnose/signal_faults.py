"""Faults in how signals are used, and a stuck signal's history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from drykernel.core.faults import Action
from drykernel.core.findings import Kind, Location
from drykernel.core.sites import site_at
from drykernel.core.wording import counted, place
from drykernel.targets.ascend.arch import CACHE_LINE_BYTES, Pipe
from drykernel.targets.ascend.diagnose.names import element_name, locate
from drykernel.targets.ascend.machine.signal_words import Comparison, Knowledge, Update, Word

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.cores import Core
    from drykernel.targets.ascend.machine.global_memory import Allocation

_INT32 = np.dtype(np.int32)
_MAX_NAMED = 8


def _name(core: Core, allocation: Allocation, offset: int) -> str:
    return element_name(core.machine, allocation, offset, _INT32, core.device)


def _at(update: Update, verb: str) -> list[Location]:
    span = site_at(update.site).span
    return [] if span is None else [Location(span, update.seat.name, f"{verb} by {update.seat.name}")]


def _never_cleared(core: Core, allocation: Allocation, offset: int, verb: str) -> None:
    core.warn(
        Kind.UNINITIALIZED_READ,
        f"the signal {_name(core, allocation, offset)} is used, but nothing has cleared it",
        f"{verb} by {core.name}",
        notes=["it may hold anything on a device; this run goes on as if it were 0"],
        help="clear it with `aclrtMemset`, then meet at a host barrier before the launch",
    )


def check_update(
    core: Core, allocation: Allocation, offset: int, word: Word, update: Update, is_set: bool
) -> None:
    known, verb = update.released, "set" if is_set else "added to"
    if word.is_undefined and not is_set and not word.sets:
        _never_cleared(core, allocation, offset, verb)
    for chain in (word.adds if is_set else word.sets).values():
        if not chain[-1].is_known(known):
            core.error(
                Kind.RACE,
                f"the signal {_name(core, allocation, offset)} is set and added to with nothing between",
                f"{verb} by {core.name}",
                also=_at(chain[-1], "added to" if is_set else "set"),
                notes=["a `Set` that comes second wipes the addition out"],
                help="never reset the counter, and wait for a threshold that grows with each round",
            )
            break
    exact = word.exact_wait
    if exact is not None and update.amount != (exact.amount if is_set else 0) and not exact.is_known(known):
        core.warn(
            Kind.RACE,
            f"the signal {_name(core, allocation, offset)} can move on "
            f"before a wait has seen it equal {exact.amount}",
            f"{verb} by {core.name}",
            also=_at(exact, "awaited"),
            help="wait with `WaitCmp::GE`",
        )
    address = allocation.address + offset
    neighbour = core.machine.signals.last_sets.get(address // CACHE_LINE_BYTES) if is_set else None
    if neighbour and neighbour[0] != address and not neighbour[1].is_known(known):
        core.warn(
            Kind.RACE,
            f"two cores `Set` neighbouring words of one cache line, at {_name(core, allocation, offset)}",
            f"set by {core.name}",
            also=_at(neighbour[1], "set"),
            notes=["in some versions of PTO a `Set` writes the whole line back, which erases the other"],
            help=f"use `NotifyOp::AtomicAdd`, or put the signals {CACHE_LINE_BYTES} bytes apart",
        )


def check_wait(
    core: Core, allocation: Allocation, offsets: Sequence[int], words: Sequence[Word], known: Knowledge
) -> None:
    if allocation.device != core.device:
        core.warn(
            Kind.MISUSE,
            f"a wait looks at {_name(core, allocation, offsets[0])}, but is meant for the rank's own signals",
            help="have the peer notify a signal in this rank's window, and wait for that",
        )
    for offset, word in zip(offsets, words, strict=True):
        if word.is_undefined and word.last_known_set(known) is None:
            _never_cleared(core, allocation, offset, "awaited")
            return


def check_line(core: Core, allocation: Allocation, offset: int, site: int) -> None:
    """Once a launch, see whether kernels have stored data in the signal's cache line."""
    machine, start = core.machine, offset - offset % CACHE_LINE_BYTES
    if (allocation, start) in core.launch.checked_lines:
        return
    core.launch.checked_lines.add((allocation, start))
    stamps = np.empty(min(CACHE_LINE_BYTES, allocation.size_bytes - start) // _INT32.itemsize, np.uint64)
    allocation.region.native.last_writes(start, _INT32.itemsize, stamps)
    words = machine.signals.words
    writes = [(start + at * _INT32.itemsize, stamp) for at, stamp in enumerate(stamps.tolist())]
    of_signals = {stamp for at, stamp in writes if allocation.address + at in words}
    for at, stamp in writes:
        witness = None if stamp in of_signals else machine.memory.native.witness(stamp)
        if witness is None or (doer := machine.doers.get(witness.actor)) is None:
            continue
        is_zero = not allocation.region.storage[at : at + _INT32.itemsize].any()
        if is_zero or (doer.pipe is Pipe.S and witness.action == Action.UPDATE):
            continue  # A kernel has cleared a row of signals.
        core.warn(
            Kind.RACE,
            f"the signal {_name(core, allocation, offset)} shares its cache line with data",
            f"awaited by {core.name}",
            site=site,
            also=locate(machine, witness),
            notes=[f"a signal operation may write all {CACHE_LINE_BYTES} bytes back, over newer data"],
            help=f"keep signals in {CACHE_LINE_BYTES}-byte lines of their own",
        )
        return


def history(
    core: Core, allocation: Allocation, offset: int, word: Word, comparison: Comparison, threshold: int
) -> tuple[list[str], str]:
    """Notes on a signal that a wait is stuck on, and advice."""
    chains = [*word.adds.values(), *word.sets.values()]
    name = element_name(core.machine, allocation, offset, _INT32)
    if not chains:
        return [f"nothing has notified {name}"], "check that a peer notifies this very address, on every path"
    parts = [
        f"{len(chain):,} from {chain[0].seat.name}" + (f" at {place(span)}" if span else "")
        for chain in chains[:_MAX_NAMED]
        for span in [site_at(chain[-1].site).span]
    ]
    more = ", and others" * (len(chains) > _MAX_NAMED)
    notes = [f"{name} had {counted(word.num_updates, 'update')}: {', '.join(parts)}{more}"]
    if comparison is Comparison.EQ and word.base < threshold < word.value:
        return notes, f"the signal has gone past {threshold}, which `WaitCmp::EQ` can miss; use `WaitCmp::GE`"
    return notes, "compare the threshold with the notifies that are sent, and check that no rank skips one"
