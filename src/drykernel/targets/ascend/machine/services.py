"""Everything that a kernel may request, by name."""

from __future__ import annotations

from drykernel import cxx
from drykernel.targets.ascend.diagnose import accesses
from drykernel.targets.ascend.machine import cross_core, dma, flags, polling, signals, staging
from drykernel.targets.ascend.machine.cores import Core, Handler
from drykernel.targets.ascend.tiles import instructions

HANDLERS: dict[str, Handler] = {
    **instructions.HANDLERS,
    **flags.HANDLERS,
    **cross_core.HANDLERS,
    **signals.HANDLERS,
    **polling.HANDLERS,
    **staging.HANDLERS,
    **dma.HANDLERS,
    cxx.STOPPED: accesses.crashed,
    "refuse": Core.refuse,
    "launch-from-kernel": lambda core, name: core.refuse(f"launching `{name}` from a kernel"),
}
