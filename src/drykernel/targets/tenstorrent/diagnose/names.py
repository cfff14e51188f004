"""How findings name actors, the host's lines and the holders of memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from drykernel.core.findings import Location
from drykernel.core.spans import Span
from drykernel.core.wording import counted

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.buffers import Buffer


@dataclass(frozen=True)
class Doer:
    """Whom an access is booked to: a processor, or one sort of its transfers."""

    name: str
    how: str = ""
    """Empty for the processor's own accesses, else "NoC read", "NoC write" or "NoC increment"."""


HOST = Doer("host")


def host_location(span: Span | None, label: str) -> tuple[Location, ...]:
    return () if span is None else (Location(span, HOST.name, label),)


def holdings(buffers: list[Buffer]) -> list[str]:
    """Who holds how much, the largest first."""
    largest = sorted(buffers, key=lambda each: -each.bank_bytes)
    notes = [f"{each.title} holds {each.bank_bytes:,} bytes of each bank" for each in largest[:6]]
    return notes + ([f"and {counted(len(largest) - 6, 'smaller buffer')}"] if len(largest) > 6 else [])
