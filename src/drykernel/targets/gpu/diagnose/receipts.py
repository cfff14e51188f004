"""Tells the expectations (`--expect`, `--once`) what the host receives."""

from __future__ import annotations

from collections.abc import Sequence

from drykernel.core.memory import Memory, View
from drykernel.core.spans import Span
from drykernel.oracle.expectations import ledger
from drykernel.oracle.expectations.receipts import Machine
from drykernel.targets.gpu.diagnose.scene import Scene


def machine_of(memory: Memory) -> Machine:
    return Machine(memory, Scene(memory).accessed)


def deliver_shared(memory: Memory, views: Sequence[View], span: Span | None) -> None:
    """The host has managed and mapped memory once a launch ends. Reading it sooner is another finding."""
    for view in views:
        if view.region.space in ("managed", "mapped") and view.region.freed_at is None:
            ledger.read_back(view, machine_of(memory), span, host=view.array)
