"""Many xoroshiro128+ jumps at once.

A jump is a linear map on 128 bits, so it can be tabulated byte by byte and squared. The first `n` states
then give the next `n` in one pass, in place of 128 steps of the generator for each.
"""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
"""States as rows of two words."""

STEP_SHIFTS = (55, 14, 36)
JUMP_POLYNOMIAL = 0xD86B048B86AA9922_BEAC0467EBA5FACB


def successive_jumps(state: Words, first: int, count: int) -> Words:
    """`state` after `first` jumps, after `first + 1` jumps, and so on."""
    for power in range(first.bit_length()):
        if first >> power & 1:
            state = _apply(_jump_table(power), state)
    states = np.empty((count, 2), np.uint64)
    states[:1] = state
    for power in range(max(count - 1, 0).bit_length()):
        later = states[1 << power : 2 << power]
        later[:] = _apply(_jump_table(power), states[: len(later)])
    return states


def _rotate(x: Words, bits: int) -> Words:
    return (x << np.uint64(bits)) | (x >> np.uint64(64 - bits))


def _step(states: Words) -> Words:
    a, b, c = STEP_SHIFTS
    both = states[:, 0] ^ states[:, 1]
    return np.stack([_rotate(states[:, 0], a) ^ both ^ (both << np.uint64(b)), _rotate(both, c)], axis=1)


def _apply(table: Words, states: Words) -> Words:
    result = np.zeros_like(states)
    for images, column in zip(table, states.view(np.uint8).T, strict=True):
        result ^= images.take(column, axis=0)
    return result


@functools.cache
def _jump_table(power: int) -> Words:
    """For each byte of a state and each value of it, what 2**power jumps make of that byte alone."""
    basis = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view(np.uint64)
    if power == 0:
        images = np.zeros_like(basis)
        for bit in range(128):
            if JUMP_POLYNOMIAL >> bit & 1:
                images ^= basis
            basis = _step(basis)
    else:
        half = _jump_table(power - 1)
        images = _apply(half, _apply(half, basis))
    table = np.zeros((16, 256, 2), np.uint64)
    for bit in range(8):
        table[:, 1 << bit : 2 << bit] = table[:, : 1 << bit] ^ images[bit::8, None]
    return table
