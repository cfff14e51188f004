"""Host arrays that non-blocking copies hold.

A copy holds its array from the call until the host waits for it, or for a later command. A read
fills its array only then, as late as is legal. A change to a held source is always found, by its
values; a read of a held destination is found where `host_watch` can see it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Finding, Kind, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import Span, caller_span
from drykernel.core.wording import counted
from drykernel.targets.cerebras.machine.commands import Command
from drykernel.targets.cerebras.sdk.faults import host_at
from drykernel.targets.cerebras.sdk.host_watch import HostWatch

_ADVICE = "pass `nonblock=False`, or call `task_wait` on the copy's task first"


def words_of(array: NDArray[Any]) -> NDArray[np.uint32]:
    """A flat copy of the bits."""
    return array.flatten().view(np.uint32)


@dataclass(eq=False)
class Hold:
    command: Command
    array: NDArray[Any]
    subject: str
    """What is copied: "`y`" or "color 3"."""
    result: Callable[[], NDArray[np.uint32]] | None = None
    """For a read: its words in the host's order, once the command is done."""
    before: NDArray[np.uint32] | None = None
    """The array's bits when the call returned."""
    changed_at: Span | None = None
    overlaps: Hold | None = None
    """An earlier read that was still filling this array at the call."""


class HostArrays:
    def __init__(self) -> None:
        self._holds: list[Hold] = []
        self._watch = HostWatch(self._on_use)

    def hold(self, hold: Hold, *, nonblock: bool) -> None:
        reads = (other for other in self._holds if other.result is not None)
        hold.overlaps = next((read for read in reads if np.shares_memory(read.array, hold.array)), None)
        if nonblock:
            hold.before = words_of(hold.array)
        if hold.overlaps is not None and hold.result is None:
            message = (
                f"the host sends an array that the read of {hold.overlaps.subject} may not have filled yet"
            )
            self._report(
                Kind.RACE, Severity.ERROR, message, hold.overlaps, hold.command.span, "sent by the host"
            )
        self._holds.append(hold)

    def watch(self) -> None:
        """The host is about to go on with its own code."""
        if self._holds:
            self._watch.start()

    def unwatch(self) -> None:
        self._watch.stop()

    def release(self, is_done: Callable[[Command], bool]) -> None:
        done = [hold for hold in self._holds if is_done(hold.command)]
        self._holds = [hold for hold in self._holds if not is_done(hold.command)]
        for hold in done:
            self._check_unchanged(hold)
        for hold in done:
            if hold.result is not None:
                self._fill(hold, hold.result())

    def warn_of_unawaited_reads(self) -> None:
        for hold in self._holds:
            if hold.result is not None:
                message = f"the host never waits for its non-blocking read of {hold.subject}"
                self._report(Kind.EARLY_READ, Severity.WARNING, message, hold, None, "")

    def _check_unchanged(self, hold: Hold) -> None:
        if hold.before is None or not (changed := int(np.count_nonzero(hold.before != words_of(hold.array)))):
            return
        message = f"the host changes an array while a non-blocking copy of {hold.subject} uses it"
        note = (
            f"{counted(changed, 'item')} of {hold.array.size:,} changed before the host waited for the copy"
        )
        if hold.changed_at is not None:
            self._report(
                Kind.RACE, Severity.ERROR, message, hold, hold.changed_at, "changed by the host", note
            )
        else:
            self._report(
                Kind.RACE, Severity.ERROR, message, hold, caller_span(), "the host waits only here", note
            )

    def _fill(self, hold: Hold, words: NDArray[np.uint32]) -> None:
        if hold.overlaps is not None and hold.before is not None:
            differ = not np.array_equal(words, words_of(hold.array))
            message = "two non-blocking reads fill the same host array"
            note = "the SDK leaves its contents undefined" + (
                "" if differ else "; here both bring the same values"
            )
            severity = Severity.ERROR if differ else Severity.WARNING
            self._report(Kind.RACE, severity, message, hold.overlaps, hold.command.span, "filled again", note)
        hold.array.view(np.uint32)[...] = words.reshape(hold.array.shape)
        for later in self._holds:
            if later.before is not None and np.may_share_memory(later.array, hold.array):
                # This change is not the host's.
                later.before = words_of(later.array)

    def _on_use(self, part: NDArray[Any], name: str, span: Span, is_write: bool) -> None:
        for hold in self._holds:
            if (is_write or hold.result is not None) and np.shares_memory(part, hold.array):
                if is_write:
                    hold.changed_at = hold.changed_at or span
                else:
                    message = f"the host reads `{name}` before the copy of {hold.subject} has filled it"
                    self._report(Kind.EARLY_READ, Severity.ERROR, message, hold, span, "read by the host")

    @staticmethod
    def _report(
        kind: Kind, severity: Severity, message: str, hold: Hold, span: Span | None, label: str, *notes: str
    ) -> None:
        locations = host_at(span, label) + host_at(hold.command.span, "this copy holds the array")
        current_session().report(
            Finding(kind, severity, message, locations, notes, _ADVICE, subject=hold.subject)
        )
