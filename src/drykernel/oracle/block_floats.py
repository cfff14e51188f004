"""Tenstorrent's block floats Bfp8_b, Bfp4_b and Bfp2_b.

A tile of 1,024 values is 64 exponent bytes, one for each run of 16 values (a face row), and then
each value's sign and magnitude with no hidden bit; narrow values fill a byte from its low end. The
exponent is the largest of its run, with float32's bias. Packing rounds to nearest, ties away from
zero, saturates at the largest magnitude, flushes denormals and -0 to +0, and turns NaN into infinity.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

BLOCK_VALUES = 16
TILE_VALUES = 1024
_TILE_BLOCKS = TILE_VALUES // BLOCK_VALUES
_BIAS = 127
_INFINITE = 255


def tile_bytes(bits: int) -> int:
    return _TILE_BLOCKS + TILE_VALUES * bits // 8


def pack(values: NDArray[np.float32], bits: int) -> NDArray[np.uint8]:
    """Values in storage order, as whole tiles. The last is filled up with zeros."""
    words = np.pad(values, (0, -values.size % TILE_VALUES)).view(np.uint32).reshape(-1, BLOCK_VALUES)
    exponents = (words >> 23) & 0xFF
    shared = exponents.max(axis=1, keepdims=True)
    fractions = np.where(exponents == _INFINITE, 0, words & 0x7FFFFF)
    significands = np.where(exponents == 0, 0, fractions | 0x800000).astype(np.uint32)
    dropped = np.minimum(shared - exponents + (25 - bits), 31)
    magnitudes = np.minimum(((significands >> (dropped - 1)) + 1) >> 1, (1 << (bits - 1)) - 1)
    codes = np.where(magnitudes == 0, 0, magnitudes | ((words >> 31) << (bits - 1))).astype(np.uint8)
    packed = np.bitwise_or.reduce(codes.reshape(-1, 8 // bits) << _shifts(bits), axis=1)
    parts = [shared.astype(np.uint8).reshape(-1, _TILE_BLOCKS), packed.reshape(-1, TILE_VALUES * bits // 8)]
    return np.concatenate(parts, axis=1).ravel()


def unpack(data: NDArray[np.uint8], bits: int) -> NDArray[np.float32]:
    """The values of whole tiles, in storage order."""
    tiles = data.reshape(-1, tile_bytes(bits))
    codes = (tiles[:, _TILE_BLOCKS:, None] >> _shifts(bits)).reshape(-1, BLOCK_VALUES)
    return _values(codes, tiles[:, :_TILE_BLOCKS].reshape(-1, 1), bits).ravel()


def unpack_at(data: NDArray[np.uint8], positions: NDArray[np.int64], bits: int) -> NDArray[np.float32]:
    """The values at some positions alone."""
    tile, within = np.divmod(positions, TILE_VALUES)
    start = tile * tile_bytes(bits)
    codes = data[start + _TILE_BLOCKS + within * bits // 8] >> (within * bits % 8).astype(np.uint8)
    return _values(codes, data[start + within // BLOCK_VALUES], bits)


def _shifts(bits: int) -> NDArray[np.uint8]:
    return np.arange(0, 8, bits, dtype=np.uint8)


def _values(codes: NDArray[np.uint8], exponents: NDArray[np.uint8], bits: int) -> NDArray[np.float32]:
    sign_bit = 1 << (bits - 1)
    magnitudes = (codes & (sign_bit - 1)).astype(np.float32)
    with np.errstate(over="ignore"):
        values = np.ldexp(magnitudes, exponents.astype(np.int32) - (_BIAS + bits - 2))
    return np.where(codes & sign_bit, -values, values)
