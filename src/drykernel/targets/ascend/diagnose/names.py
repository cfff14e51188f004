"""Memory and actors in the user's words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from drykernel.core.faults import Action, Witness
from drykernel.core.findings import Location
from drykernel.core.sites import site_at
from drykernel.core.spans import Span

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.box import Machine
    from drykernel.targets.ascend.machine.global_memory import Allocation


def buffer_name(
    machine: Machine, allocation: Allocation, offset: int = 0, seen_from: int | None = None
) -> str:
    """Such as "rank 1's `output`". The rank is left out where it is `seen_from`."""
    name = allocation.parameter_at(offset)[0]
    owner = ""
    if allocation.device is not None and allocation.device != seen_from:
        owner = f"{machine.device_name(allocation.device)}'s "
    if name or not allocation.is_window:
        return f"{owner}`{name or allocation.name}`"
    return f"{owner or 'the '}window"


def element_name(
    machine: Machine, allocation: Allocation, offset: int, dtype: np.dtype[Any], seen_from: int | None = None
) -> str:
    name, start = allocation.parameter_at(offset)
    whole = buffer_name(machine, allocation, offset, seen_from)
    if name and (offset == start or allocation.dtypes.get(start, dtype) == dtype):
        return f"{whole[:-1]}[{(offset - start) // dtype.itemsize}]`"
    return f"byte {offset - start:,} of {whole}"


def actor_name(machine: Machine, witness: Witness) -> str:
    return machine.memory.actor_names[witness.actor]


def span_of(machine: Machine, witness: Witness) -> Span | None:
    span = site_at(witness.site).span
    return span if span or witness.actor in machine.doers else machine.memory.job(witness.job).span


def locate(machine: Machine, witness: Witness) -> tuple[Location, ...]:
    """Empty if no line of the user's is known."""
    name, span = actor_name(machine, witness), span_of(machine, witness)
    return () if span is None else (Location(span, name, f"{Action(witness.action).done} by {name}"),)
