"""Device buffers: which bank holds each page, and where.

A bank is a DRAM channel or a core's L1. Every bank reserves the same range of addresses for a buffer.
A DRAM buffer is one region, with its pages in order. An L1 buffer lies in the regions of its cores.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from drykernel.core.memory import Region
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.arch import Arch, Coord

_SHARDED, _DRAM = 1, 2


@dataclass(frozen=True)
class Sharding:
    """A grid of pages, cut into shards that are dealt to `cores` in turn, both in row-major order.

    Height, width and block sharding are its cases with two axes. In DRAM, a core's x is a bank's number.
    """

    cores: tuple[Coord, ...]
    tensor_pages: tuple[int, ...]
    shard_pages: tuple[int, ...]

    @property
    def shard_volume(self) -> int:
        return math.prod(self.shard_pages)

    def problem(self, num_pages: int) -> str:
        """Why a buffer of that many pages cannot be sharded like this; empty if it can."""
        if not self.cores or not 0 < len(self.shard_pages) <= len(self.tensor_pages):
            return "a sharded buffer needs cores, and a shard with no more axes than the tensor"
        if min(self.shard_pages) <= 0:
            return "a shard must hold at least one whole page"
        if (described := math.prod(self.tensor_pages)) < num_pages:
            return f"the buffer has {num_pages:,} pages, but its sharding places only {described:,}"
        return ""

    def place(self, num_pages: int) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
        """Each page's position in `cores` and its slot there, and the slots that each core reserves."""
        shard = (1,) * (len(self.tensor_pages) - len(self.shard_pages)) + self.shard_pages
        grid = [-(-whole // part) for whole, part in zip(self.tensor_pages, shard, strict=True)]
        index = np.array(np.unravel_index(np.arange(num_pages), self.tensor_pages))
        outer, inner = np.divmod(index, np.array(shard)[:, None])
        lap, bank = np.divmod(np.ravel_multi_index(tuple(outer), grid), len(self.cores))
        slot = lap * math.prod(shard) + np.ravel_multi_index(tuple(inner), shard)
        return bank, slot, -(-math.prod(grid) // len(self.cores)) * math.prod(shard)


@dataclass(eq=False)
class Buffer:
    """Made by `Device.allocate`."""

    arch: Arch
    number: int
    size_bytes: int
    page_bytes: int
    stride_bytes: int
    """A page with its padding."""
    in_dram: bool
    banks: tuple[Coord, ...]
    """Virtual coordinates."""
    sharding: Sharding | None
    span: Span | None
    name: str = ""
    """What the host's source calls it, if that is known."""
    address: int = 0
    region: Region | None = field(default=None, repr=False)
    freed: bool = False
    freed_at: Span | None = None

    @property
    def label(self) -> str:
        return self.name or f"#{self.number}"

    @property
    def names(self) -> list[str]:
        """For `--expect` and `--once`."""
        return [*filter(None, [self.name]), f"#{self.number}"]

    @property
    def title(self) -> str:
        return f"{'DRAM' if self.in_dram else 'L1'} buffer `{self.label}`"

    @cached_property
    def num_pages(self) -> int:
        return self.size_bytes // self.page_bytes

    @cached_property
    def placement(self) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
        """Each page's position in `banks` and its slot there, and the slots that each bank reserves."""
        if self.sharding is not None:
            return self.sharding.place(self.num_pages)
        slot, bank = np.divmod(np.arange(self.num_pages), len(self.banks))
        return bank, slot, -(-self.num_pages // len(self.banks))

    @cached_property
    def bank_bytes(self) -> int:
        slots = self.placement[2] if self.sharding else -(-self.num_pages // len(self.banks))
        return slots * self.stride_bytes

    @cached_property
    def bank_numbers(self) -> dict[Coord, int]:
        return {bank: number for number, bank in enumerate(self.banks)}

    @cached_property
    def pages(self) -> NDArray[np.int64]:
        """By bank and slot; -1 where a slot only pads the bank."""
        bank, slot, slots = self.placement
        pages = np.full((len(self.banks), slots), -1)
        pages[bank, slot] = np.arange(self.num_pages)
        return pages

    def page_at(self, bank: int, slot: int) -> int:
        """The page in a slot of a bank, or -1 if the slot only pads the bank."""
        if self.sharding is not None:
            return int(self.pages[bank, slot]) if slot < self.placement[2] else -1
        page = slot * len(self.banks) + bank
        return page if page < self.num_pages else -1

    def accessor_args(self, *, with_page_size: bool) -> list[int]:
        """What `TensorAccessorArgs` adds to the compile-time arguments; see `Program.accessor_page_sizes`."""
        words = [_SHARDED * (self.sharding is not None) | _DRAM * self.in_dram]
        if with_page_size:
            words.append(self.stride_bytes)
        if (sharding := self.sharding) is not None:
            rank = len(sharding.tensor_pages)
            shard = (1,) * (rank - len(sharding.shard_pages)) + sharding.shard_pages
            packed = [x << 8 | y for x, y in self.banks] + [0]
            pairs = [low | high << 16 for low, high in zip(packed[::2], packed[1::2], strict=False)]
            words += [rank, len(self.banks), *sharding.tensor_pages, *shard, *pairs]
        return words
