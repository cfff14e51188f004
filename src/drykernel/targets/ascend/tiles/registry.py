"""The handler of each request that PTO's headers make. `instructions` has the filled table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Handler = TypeVar("Handler", bound=Callable[..., Any])

HANDLERS: dict[str, Callable[..., Any]] = {}


def request(name: str) -> Callable[[Handler], Handler]:
    """The function is called with the core and the request's arguments."""

    def register(handler: Handler) -> Handler:
        HANDLERS[name] = handler
        return handler

    return register
