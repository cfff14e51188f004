"""The files of a set, read and written a window at a time so that memory stays small."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.oracle.collectives.operations import Collective
from drykernel.oracle.loops import Array

Positions = int | NDArray[np.int64]
"""Where elements lie in a file: from this one on, or at each of these."""

_WINDOW_ELEMENTS = 1 << 17
_ELEMENTS_OF_ALL_RANKS = 1 << 21


def file_name(rank: int | str, role: str, stage: str = "") -> str:
    return f"rank{rank}_{stage}_{role}.bin" if stage else f"rank{rank}_{role}.bin"


@dataclass(frozen=True)
class Window:
    """Consecutive elements of every rank's input: whole rows, or a part of one."""

    rows: range
    columns: range
    start: int

    @functools.cached_property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def stop(self) -> int:
        return self.start + self.size


def windows(collective: Collective) -> list[Window]:
    most = max(min(_WINDOW_ELEMENTS, _ELEMENTS_OF_ALL_RANKS // collective.ranks), 1)
    rows, columns = collective.rows, collective.columns
    height = max(most // columns, 1)
    return [
        Window(range(row, min(row + height, rows)), range(at, min(at + most, columns)), row * columns + at)
        for row in range(0, rows, height)
        for at in range(0, columns, most)
    ]


def read(path: Path, dtype: np.dtype[Any], at: Positions, count: int) -> Array:
    if not isinstance(at, int):
        first = int(at.min())
        return read(path, dtype, first, int(at.max()) - first + 1)[at - first]
    data = np.empty(count * dtype.itemsize, np.uint8)
    # Opened anew each time: a set may have more files than a process can keep open.
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(at * dtype.itemsize)
            done = 0
            while done < data.size:
                if not (more := file.readinto(data[done:].data)):
                    raise InvalidInputError(f"{path} became shorter while it was read")
                done += more
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    return data.view(dtype)


def write(path: Path, at: int, values: Array) -> None:
    """Into a file that exists. Others may be writing its other parts."""
    with open(path, "r+b") as file:
        file.seek(at * values.dtype.itemsize)
        file.write(values.view(np.uint8).data)


def rank_spans(ranks: Sequence[int], most: int = 6) -> str:
    """Such as "0-3, 7"."""
    spans: list[list[int]] = []
    for rank in sorted(ranks):
        if spans and spans[-1][1] == rank - 1:
            spans[-1][1] = rank
        else:
            spans.append([rank, rank])
    words = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    return ", ".join(words[:most] + ["..."] * (len(words) > most))


def ranks_text(ranks: Sequence[int]) -> str:
    return f"rank{'s' if len(ranks) > 1 else ''} {rank_spans(ranks)}"


def size_of(path: Path) -> int:
    try:
        if not path.is_file():
            os.stat(path)
            raise InvalidInputError(f"cannot read {path}: it is not a regular file")
        return path.stat().st_size
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
