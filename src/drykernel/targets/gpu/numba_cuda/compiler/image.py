"""A compiled kernel as plain data: what the cache stores and the loader makes runnable."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from drykernel.core.sites import Site
from drykernel.core.spans import Span

ENTRY_SYMBOL = "dk_entry"


@dataclass(frozen=True)
class Trap:
    """A `raise` or an `assert`."""

    exception: type[BaseException]
    arguments: tuple[Any, ...]
    function: str
    span: Span | None


@dataclass(frozen=True)
class Image:
    object_code: bytes
    site_tables: dict[str, tuple[Site, ...]]
    """By the symbol through which the code refers to the table."""
    traps: dict[int, Trap]
    shared_bytes: int
    local_bytes: int
    constant_bytes: int
    cooperative: bool
    callees: tuple[tuple[str, str], ...] = ()
    """The user's functions that were compiled in, as (identity, argument types)."""
    captured: tuple[tuple[str, object], ...] = ()
    """Device arrays that the code reaches as globals or closure variables, with their names."""
    pinned: tuple[object, ...] = field(default=())
    """Whatever else the code holds an address of."""

    @property
    def is_portable(self) -> bool:
        """Whether the code would mean the same in another process."""
        return not self.captured and not self.pinned
