"""A tile inside the compute engine, and its way from and to the bytes of L1.

In the engine every tile is 32x32 and row-major, with 32 bits an element: floats as float32, 8-bit
integers as sign and magnitude, wider integers as their bits. A smaller tile lies in the top left
corner. Undefined elements hold zero and are marked; they are poison again when packed. The block
floats with 5-bit exponents and stochastic rounding are left out.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import ByteRanges
from drykernel.oracle import block_floats

SIDE = 32
FACE = 16
BFLOAT16, TF32, FLOAT32 = 7, 10, 23
"""Bits of mantissa. Float16 has as many as TF32."""

Floats = NDArray[np.float32]
Words = NDArray[np.uint32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Shape = tuple[int, int]

_SIGN, _EXPONENT = np.uint32(0x80000000), np.uint32(0x7F800000)
_LARGEST_FLOAT16 = 131008.0  # The device's Float16 has no infinity: its top exponent is a number.


class Tile:
    """Never changed once made, so that registers and threads can share it."""

    __slots__ = ("undefined", "unset_at", "values")

    def __init__(self, values: Floats, undefined: Mask | None = None, unset_at: int = 0) -> None:
        self.values = values
        self.undefined = undefined
        self.unset_at = unset_at
        """The site of an SFPU call that made it from a register that nothing had filled, or 0."""

    @property
    def words(self) -> Words:
        return self.values.view(np.uint32)

    def moved(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Tile:
        """With the elements rearranged, and their marks too."""
        undefined = None if self.undefined is None else move(self.undefined)
        return Tile(move(self.values), undefined, self.unset_at)


ZEROS = Tile(np.zeros((SIDE, SIDE), np.float32))


def marked(values: Floats, undefined: Mask | None, unset_at: int = 0) -> Tile:
    if undefined is None or not undefined.any():
        return Tile(values)
    return Tile(np.where(undefined, np.float32(0), values), undefined, unset_at)


def either(first: Mask | None, second: Mask | None) -> Mask | None:
    if first is None or second is None:
        return second if first is None else first
    return first | second


def cut(values: Floats, mantissa_bits: int) -> Floats:
    """Towards zero, as the unpacker narrows."""
    return (values.view(np.uint32) & _kept(mantissa_bits)).view(np.float32)


def flushed(values: Floats) -> Floats:
    words = values.view(np.uint32)
    return np.where(words & _EXPONENT, words, words & _SIGN).view(np.float32)


def nearest(values: Floats, mantissa_bits: int) -> Floats:
    """Ties to even, as results are taken to be rounded on their way into a 16-bit Dst."""
    if mantissa_bits == FLOAT32:
        return values
    words, dropped = values.view(np.uint32), FLOAT32 - mantissa_bits
    rounded = words >> dropped
    rounded &= 1
    rounded += (1 << (dropped - 1)) - 1
    rounded += words
    rounded &= _kept(mantissa_bits)
    return rounded.view(np.float32)


def packer_rounded(values: Floats, mantissa_bits: int) -> Floats:
    """Ties away from zero. Denormals and -0 become +0, and NaN becomes infinity."""
    words = values.view(np.uint32)
    magnitudes = np.minimum(words & ~_SIGN, _EXPONENT) + np.uint32(1 << (FLOAT32 - 1 - mantissa_bits))
    rounded = (magnitudes & _kept(mantissa_bits)) | (words & _SIGN)
    return np.where(words & _EXPONENT, rounded, np.uint32(0)).view(np.float32)


def _kept(mantissa_bits: int) -> int:
    return 0xFFFFFFFF ^ ((1 << (FLOAT32 - mantissa_bits)) - 1)


def from_sign_magnitude(words: Words) -> NDArray[np.int64]:
    magnitudes = (words & ~_SIGN).astype(np.int64)
    return np.where(words & _SIGN, -magnitudes, magnitudes)


def to_sign_magnitude(numbers: NDArray[Any]) -> Words:
    magnitudes = np.minimum(np.abs(numbers), 0x7FFFFFFF).astype(np.uint32)
    return np.asarray(np.where(numbers < 0, magnitudes | _SIGN, magnitudes))


@dataclass(frozen=True, eq=False)
class Format:
    """How the unpacker reads a data format, and how the packer writes it."""

    name: str
    bits: int
    widen: Callable[[NDArray[Any]], Floats]
    narrow: Callable[[Floats], NDArray[Any]]
    is_float: bool = True
    is_block: bool = False
    dst_mantissa_bits: int = BFLOAT16
    """Of a 16-bit Dst, which follows the width of the operands' exponents."""

    def size_bytes(self, shape: Shape) -> int:
        count = shape[0] * shape[1]
        return count * self.bits // 8 + self.exponent_bytes(count)

    def exponent_bytes(self, count: int) -> int:
        return max(count // block_floats.BLOCK_VALUES, 16) if self.is_block else 0


def _all_bfloat16() -> Floats:
    return (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)


@functools.cache
def _bfloat16_values() -> Floats:
    return flushed(_all_bfloat16())


@functools.cache
def _bfloat16_codes() -> NDArray[np.uint16]:
    return (packer_rounded(_all_bfloat16(), BFLOAT16).view(np.uint32) >> 16).astype(np.uint16)


def _to_bfloat16(values: Floats) -> NDArray[np.uint16]:
    if np.count_nonzero(values.view(np.uint16)[::2]):
        values = packer_rounded(values, BFLOAT16)
    return _bfloat16_codes().take(values.view(np.uint16)[1::2])


def _from_float16(codes: NDArray[Any]) -> Floats:
    codes = codes.astype(np.uint32)
    magnitudes = np.where(codes & 0x7C00, ((codes & 0x7FFF) << 13) + (112 << 23), 0)
    return np.asarray(magnitudes | ((codes & 0x8000) << 16), np.uint32).view(np.float32)


def _to_float16(values: Floats) -> NDArray[np.uint16]:
    rounded = packer_rounded(values, TF32)
    magnitudes = np.minimum(np.abs(rounded), np.float32(_LARGEST_FLOAT16))
    codes = ((magnitudes.view(np.uint32) - (112 << 23)) >> 13) | ((rounded.view(np.uint32) & _SIGN) >> 16)
    return np.where(magnitudes < 2.0**-14, 0, codes).astype(np.uint16)


def _from_int8(codes: NDArray[Any]) -> Floats:
    words = codes.astype(np.uint32)
    return np.asarray((words & 0x7F) | ((words & 0x80) << 24), np.uint32).view(np.float32)


def _to_int8(values: Floats) -> Bytes:
    words = values.view(np.uint32)
    return np.asarray(np.minimum(words & ~_SIGN, 127) | ((words & _SIGN) >> 24), np.uint8)


def _to_uint8(values: Floats) -> Bytes:
    return np.clip(from_sign_magnitude(values.view(np.uint32)), 0, 255).astype(np.uint8)


def _from_bits(codes: NDArray[Any]) -> Floats:
    return np.array(codes, np.uint32).view(np.float32)


def _to_bits(values: Floats) -> Words:
    return values.view(np.uint32)


def _block_float(name: str, bits: int) -> Format:
    # The packer goes by way of bfloat16 to Bfp8_b, and cuts the narrower formats from that.
    def narrow(values: Floats) -> Bytes:
        data = block_floats.pack(packer_rounded(values, BFLOAT16), 8)
        if bits == 8:
            return data
        exponents, codes = np.split(data, [block_floats.TILE_VALUES // block_floats.BLOCK_VALUES])
        shifted = (codes >> (8 - bits)).reshape(-1, 8 // bits) << np.arange(0, 8, bits, dtype=np.uint8)
        return np.concatenate([exponents, np.bitwise_or.reduce(shifted, axis=1)])

    return Format(name, bits, lambda data: block_floats.unpack(data, bits), narrow, is_block=True)


FORMATS: dict[str, Format] = {
    row.name: row
    for row in (
        Format("Float32", 32, _from_bits, _to_bits),
        Format("Tf32", 32, _from_bits, lambda values: _to_bits(packer_rounded(values, TF32))),
        Format("Float16_b", 16, lambda codes: _bfloat16_values().take(codes), _to_bfloat16),
        Format("Float16", 16, _from_float16, _to_float16, dst_mantissa_bits=TF32),
        Format(
            "Lf8",
            8,
            lambda codes: _from_float16(codes.astype(np.uint16) << 8),
            lambda values: (_to_float16(values) >> 8).astype(np.uint8),
            dst_mantissa_bits=TF32,
        ),
        _block_float("Bfp8_b", 8),
        _block_float("Bfp4_b", 4),
        _block_float("Bfp2_b", 2),
        Format("Int32", 32, _from_bits, _to_bits, is_float=False),
        Format("UInt32", 32, _from_bits, _to_bits, is_float=False),
        Format("UInt16", 16, _from_bits, lambda values: _to_bits(values).astype(np.uint16), is_float=False),
        Format("Int8", 8, _from_int8, _to_int8, is_float=False),
        Format("UInt8", 8, _from_bits, _to_uint8, is_float=False),
    )
}
_CODES = {8: np.uint8, 16: np.uint16, 32: np.uint32}


def decode(form: Format, data: Bytes, undefined: ByteRanges | None, shape: Shape) -> Tile:
    """The tile that `data` holds face by face."""
    if not form.is_block:
        if undefined is None:
            return Tile(from_faces(form.widen(data.view(_CODES[form.bits])), shape))
        return decode_run(form, data, undefined).moved(lambda stored: from_faces(stored, shape))
    count = shape[0] * shape[1]
    whole = np.zeros(block_floats.tile_bytes(form.bits), np.uint8)
    whole[_block_positions(form, count)] = data
    run = marked(form.widen(whole)[:count], _undefined_elements(form, undefined, count))
    return run.moved(lambda stored: from_faces(stored, shape))


def decode_run(form: Format, data: Bytes, undefined: ByteRanges | None) -> Tile:
    """Any number of elements in the order stored. Not for block floats."""
    values = form.widen(data.view(_CODES[form.bits]))
    return marked(values, _undefined_elements(form, undefined, values.size))


def encode(form: Format, tile: Tile, shape: Shape) -> tuple[Bytes, ByteRanges | None]:
    """The bytes of a tile, and which of them are undefined."""
    return encode_run(form, tile.moved(lambda whole: _to_faces(whole, shape)))


def encode_run(form: Format, run: Tile) -> tuple[Bytes, ByteRanges | None]:
    data = form.narrow(run.values).view(np.uint8)
    if form.is_block:
        data = data[_block_positions(form, run.values.size)]
    if run.undefined is None or not run.undefined.any():
        return data, None
    undefined = _undefined_bytes(form, run.undefined)
    edges = np.flatnonzero(np.diff(undefined, prepend=False, append=False))
    return np.where(undefined, _native.allocate_poisoned(data.size), data), edges.reshape(-1, 2)


def side_by_side(row: Sequence[Tile], shape: Shape) -> Tile:
    """One wide stripe of the tiles' top left corners."""
    corner = (slice(shape[0]), slice(shape[1]))
    values = np.hstack([tile.values[corner] for tile in row])
    if all(tile.undefined is None for tile in row):
        return Tile(values)
    marks = [np.zeros(shape, np.bool_) if tile.undefined is None else tile.undefined[corner] for tile in row]
    return Tile(values, np.hstack(marks))


def padded(corner: NDArray[Any]) -> NDArray[Any]:
    whole = np.zeros((SIDE, SIDE), corner.dtype)
    whole[: corner.shape[0], : corner.shape[1]] = corner
    return whole


def from_faces(stored: NDArray[Any], shape: Shape) -> NDArray[Any]:
    rows, columns = shape
    corner = stored.reshape(-1, columns // FACE, min(rows, FACE), FACE).swapaxes(1, 2).reshape(shape)
    return corner if rows == columns == SIDE else padded(corner)


def _to_faces(whole: NDArray[Any], shape: Shape) -> NDArray[Any]:
    rows, columns = shape
    return whole[:rows, :columns].reshape(-1, min(rows, FACE), columns // FACE, FACE).swapaxes(1, 2).ravel()


@functools.cache
def _block_positions(form: Format, count: int) -> NDArray[np.int64]:
    """Where the bytes of a block-float tile of `count` elements lie in a whole one."""
    data = np.arange(count * form.bits // 8) + form.exponent_bytes(SIDE * SIDE)
    return np.concatenate([np.arange(form.exponent_bytes(count)), data])


def _undefined_elements(form: Format, ranges: ByteRanges | None, count: int) -> Mask | None:
    if ranges is None:
        return None
    first = form.exponent_bytes(count)
    undefined = np.zeros(first + count * form.bits // 8, np.bool_)
    for start, stop in ranges.tolist():
        undefined[start:stop] = True
    if not form.is_block:
        return np.asarray(undefined.reshape(count, -1).any(axis=1))
    exponents = undefined[: count // block_floats.BLOCK_VALUES].repeat(block_floats.BLOCK_VALUES)
    return np.asarray(exponents | undefined[first:].repeat(8 // form.bits))


def _undefined_bytes(form: Format, elements: Mask) -> Mask:
    if not form.is_block:
        return elements.repeat(form.bits // 8)
    # A byte that a defined element needs is defined.
    exponents = np.zeros(form.exponent_bytes(elements.size), np.bool_)
    runs = elements.reshape(-1, block_floats.BLOCK_VALUES)
    exponents[: len(runs)] = runs.all(axis=1)
    return np.concatenate([exponents, elements.reshape(-1, 8 // form.bits).all(axis=1)])
