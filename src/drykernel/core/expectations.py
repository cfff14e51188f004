"""What the user demands of a buffer. `oracle.expectations` judges it."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from drykernel.core.errors import InvalidInputError
from drykernel.core.spans import Span

_MAX_LISTED = 12


@dataclass(frozen=True)
class Expectation:
    buffer: str
    """Empty if the program gave the array itself."""
    file: str | None = None
    once: bool = False
    atol: float | None = None
    rtol: float | None = None
    allow_non_finite: bool = False
    span: Span | None = None
    """The call of `drykernel.expect`; None for the command's options."""


def never_judged(demand: Expectation, buffers: Collection[str]) -> InvalidInputError:
    """For an expectation that no read-back has met, among `buffers` that the run has named."""
    name = f"`{demand.buffer}`" if demand.buffer else "the buffer"
    if not demand.buffer or demand.buffer in buffers:
        message = f"{name} is never read back by the host, so what is expected of it was not checked"
        return InvalidInputError(f"{message}\ncopy it to the host after the launch", demand.span)
    names = sorted(
        buffers, key=lambda known: (known.startswith("#"), len(known) * known.startswith("#"), known)
    )
    listed = ", ".join(names[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")
    hint = f"the buffers are {listed}" if names else "no kernel was given any"
    if close := difflib.get_close_matches(demand.buffer, names, 1):
        hint = f"{hint}; did you mean `{close[0]}`?"
    return InvalidInputError(
        f"no buffer is called {name}, so nothing was checked for it\n{hint}", demand.span
    )
