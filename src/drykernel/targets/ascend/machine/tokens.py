"""A flag or a counter: each set leaves a token with the setter's knowledge, and each wait takes one."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from drykernel import _native

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.cores import Core
    from drykernel.targets.ascend.machine.cross_core import Meeting
    from drykernel.targets.ascend.machine.pipes import PipeUnit


class Tokens:
    def __init__(self, owner: Core, name: str, senders: list[Core]) -> None:
        self.owner, self.name, self.senders = owner, name, senders
        self.pending: deque[tuple[_native.Knowledge, int]] = deque()
        """With the site of each set."""
        self.meetings: list[Meeting] = []
        """Those that count it up, if other cores do."""
        self.holding: PipeUnit | None = None
        self.num_sets = self.num_waits = 0
        """In program order, whether their pipes have reached them or not."""
        self.last_set_site = 0

    def put(self, released: _native.Knowledge, site: int) -> None:
        if (pipe := self.holding) is not None:
            self.holding = None
            pipe.resume(released)
            return
        self.pending.append((released, site))
        if self.owner.changed.waiters:
            self.owner.machine.scheduler.notify(self.owner.changed)

    def take(self) -> _native.Knowledge:
        return self.pending.popleft()[0]
