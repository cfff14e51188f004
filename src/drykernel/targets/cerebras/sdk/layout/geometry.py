"""`cerebras.geometry.geometry`."""

from __future__ import annotations

from typing import NamedTuple

__all__ = ["IntRectangle", "IntVector"]


class IntVector(NamedTuple):
    x: int
    y: int


class IntRectangle(NamedTuple):
    """The upper left corner belongs to it, and the lower right one does not."""

    ul: IntVector
    lr: IntVector
