"""The calls of the C library that mean something else when all ranks share one process."""

from __future__ import annotations

import itertools
import time

from drykernel.core.errors import UnsupportedError
from drykernel.core.scheduler import Wait
from drykernel.targets.ascend.host.calls import Blocking, serves
from drykernel.targets.ascend.host.rank import Rank


@serves("sleep")
def _sleep(_: Rank, seconds: float) -> Blocking:
    """All else runs until it blocks, however long that takes, so a seed replays. It orders nothing."""
    deadline, times_asked = time.monotonic() + seconds, itertools.count()
    yield Wait(lambda: next(times_asked) > 0)
    time.sleep(max(deadline - time.monotonic(), 0))
    return None


@serves("unmodelled")
def _unmodelled(_: Rank, name: str) -> None:
    raise UnsupportedError(f"`{name}` is not modelled")


@serves("fork")
def _fork(_: Rank) -> None:
    raise UnsupportedError("`fork` is not modelled; start the ranks with MPI and `--ranks`")
