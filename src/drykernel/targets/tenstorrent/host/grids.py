"""Rectangles of cores, and the three ways to cut a matrix of pages into shards for them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum

from drykernel.targets.tenstorrent.arch import Coord
from drykernel.targets.tenstorrent.machine.buffers import Sharding

Rectangle = Sequence[int]
"""First x and y, then last x and y."""


class TensorMemoryLayout(IntEnum):
    INTERLEAVED = 0
    HEIGHT_SHARDED = 2
    WIDTH_SHARDED = 3
    BLOCK_SHARDED = 4


def cores_in(rectangles: Iterable[Rectangle], *, row_wise: bool = True) -> tuple[Coord, ...]:
    cores: list[Coord] = []
    for first_x, first_y, last_x, last_y in rectangles:
        xs, ys = range(first_x, last_x + 1), range(first_y, last_y + 1)
        cores += [(x, y) for y in ys for x in xs] if row_wise else [(x, y) for x in xs for y in ys]
    return tuple(cores)


def sharding(
    layout: TensorMemoryLayout,
    cores: tuple[Coord, ...],
    tensor_pages: tuple[int, int],
    shard_pages: tuple[int, int],
) -> Sharding:
    """One shard for each core, in their order. Raises ValueError where the vendor's library throws."""
    if 0 in shard_pages or 0 in tensor_pages:
        raise ValueError("a shard and its tensor must each be at least one page high and wide")
    whole: tuple[int, ...] = tensor_pages
    part: tuple[int, ...] = shard_pages
    if layout is TensorMemoryLayout.HEIGHT_SHARDED and shard_pages[1] != tensor_pages[1]:
        # Such shards take consecutive pages, whatever shape they are given.
        whole, part = (math.prod(tensor_pages),), (math.prod(shard_pages),)
    count = math.prod(-(-size // step) for size, step in zip(whole, part, strict=True))
    if count > len(cores):
        raise ValueError(f"the buffer has {count} shards, but its grid has only {len(cores)} cores")
    return Sharding(cores, whole, part)
