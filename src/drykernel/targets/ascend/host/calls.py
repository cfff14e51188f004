"""The table of the calls that `runtime.cpp` hands over, and how one of them fails."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, TypeVar

from drykernel.core.findings import Kind, Location
from drykernel.core.scheduler import Wait

Blocking = Generator[Wait | None, None, int | None]
"""A call that may wait. It returns its answer."""

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
HANDLERS: dict[str, Callable[..., Any]] = {}
"""Each takes the rank and the call's arguments. It answers a value, None for success, or a negated code."""


def serves(*names: str) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


class Rejected(Exception):
    """The call is an error. It is reported, has no effect, and returns an error code to the program."""

    def __init__(self, predicate: str, *related: Location, kind: Kind = Kind.MISUSE, help: str = "") -> None:
        """The message is the call's name followed by `predicate`."""
        super().__init__(predicate)
        self.predicate, self.related, self.kind, self.help = predicate, related, kind, help
