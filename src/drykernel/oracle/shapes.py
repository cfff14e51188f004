"""Shapes as people type them, and as reports spell them."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from typing import Any

from drykernel.core.errors import InvalidInputError

Shape = tuple[int, ...]
ShapeLike = str | int | Sequence[int]

_SEPARATOR = re.compile(r"\s*[xX*,\N{MULTIPLICATION SIGN}]\s*|\s+")


def parse_shape(spelling: Any, what: str = "shape") -> Shape:
    """`4x4`, `4X4`, `4,4`, `(4, 4)`, a number or a sequence. Every extent is at least 1."""
    try:
        if isinstance(spelling, str):
            extents = _extents_in(spelling)
        else:
            parts = spelling if hasattr(spelling, "__len__") else [spelling]
            extents = tuple(map(operator.index, parts))
    except (TypeError, ValueError):
        extents = ()
    if not extents:
        raise InvalidInputError(f"cannot read the {what} {spelling!r}; write it as 4x4 or 4,4")
    if min(extents) < 1:
        raise InvalidInputError(f"the {what} {shape_text(extents)} has no elements")
    return extents


def _extents_in(text: str) -> Shape:
    parts = _SEPARATOR.split(text.strip().strip("()[]").strip().removesuffix(","))
    # "1,024x8" and "1,024" use a thousands separator, and must not read as 1x24.
    mixed = "," in text and re.search(r"[xX*\N{MULTIPLICATION SIGN}]", text)
    if mixed or any(re.match(r"0\d", part) for part in parts):
        raise ValueError(text)
    return tuple(map(int, parts))


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def as_matrix(shape: Shape) -> tuple[int, int]:
    """Rows and columns: the last axis makes the columns, and all the others the rows."""
    rows = 1
    for extent in shape[:-1]:
        rows *= extent
    return rows, shape[-1] if shape else 1


def span_text(noun: str, start: int, stop: int) -> str:
    """ "row 3" or "rows 16-31", for the range from `start` up to but not including `stop`."""
    return f"{noun} {start}" if stop - start == 1 else f"{noun}s {start}-{stop - 1}"
