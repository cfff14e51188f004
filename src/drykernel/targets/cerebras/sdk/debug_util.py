"""`cerebras.sdk.debug.debug_util`: variables and traces of a stopped program, by fabric coordinates."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drykernel.targets.cerebras.sdk import inspection
from drykernel.targets.cerebras.sdk.faults import refuse


class debug_util:
    def __init__(self, bindir: str | os.PathLike[str], cmaddr: str | None = None) -> None:
        if cmaddr:
            raise refuse(f"a real system (`cmaddr={cmaddr!r}`)")
        core = inspection.recall(os.path.realpath(bindir))
        if core is None:
            raise refuse(f"`debug_util` of {os.fspath(bindir)} before this process has run and stopped it")
        self._core = core
        self._left, self._top = core.program.fabric_offsets

    def get_symbol(self, col: int, row: int, symbol: str, dtype: DTypeLike) -> NDArray[Any]:
        return self._core.symbol(col - self._left, row - self._top, symbol, dtype)

    def get_symbol_rect(
        self, rectangle: tuple[tuple[int, int], tuple[int, int]], symbol: str, dtype: DTypeLike
    ) -> NDArray[Any]:
        """`rectangle` is ((column, row), (width, height)). The result is indexed [column, row, element]."""
        (left, top), (width, height) = rectangle
        rows = range(top, top + height)
        return np.array(
            [[self.get_symbol(x, y, symbol, dtype) for y in rows] for x in range(left, left + width)]
        )

    def read_trace(self, px: int, py: int, name: str) -> list[Any]:
        return self._core.trace(px - self._left, py - self._top, name)
