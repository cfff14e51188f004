"""Which signals a stuck core would go on to notify, so that a deadlock's cycle need not be guessed.

The run is over by then. Each stuck kernel is let past its waits, with no instruction carried out and its
output discarded, for a bounded number of requests.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from drykernel import cxx
from drykernel.targets.ascend.tiles.operands import tensor_from

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.cores import Core

_MAX_REQUESTS = 500_000
"""For all cores together."""
_STDOUT = 1

Notifiers = dict[int, dict["Core", int]]
"""By a signal's address, the cores that would notify it, each with the site of its first call."""


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    kept = os.dup(_STDOUT)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), _STDOUT)
    try:
        yield
    finally:
        os.dup2(kept, _STDOUT)
        os.close(kept)


def future_notifiers(cores: Sequence[Core]) -> Notifiers:
    """It uses the cores' fibers up: ask where they stand first."""
    found: Notifiers = {}
    with _silenced():
        for core in cores:
            core.show_position()
            for _ in range(0 if core.fiber.is_over else _MAX_REQUESTS // len(cores)):
                name, arguments = core.fiber.resume(1)
                if name in (cxx.RETURNED, cxx.STOPPED, cxx.SPINNING):
                    break
                if name == "comm.notify":
                    found.setdefault(tensor_from(arguments[0]).address, {}).setdefault(core, core.site())
            core.machine.memory.native.take_faults()
    return found
