"""Turns the two sides of a comparison, files or arrays, into values of one shape, with a tolerance.

What one side does not say about itself is taken from the user, then from the other side. Nothing is guessed.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.errors import InvalidInputError
from drykernel.core.findings import Location
from drykernel.core.session import Session
from drykernel.core.spans import Span
from drykernel.oracle import block_floats, files, layouts
from drykernel.oracle.comparison import compare_values
from drykernel.oracle.files import Contents
from drykernel.oracle.formats import NumberFormat, number_format
from drykernel.oracle.judging import Slack
from drykernel.oracle.layout_names import parse_layout
from drykernel.oracle.layouts import PADDING, Indices, Layout
from drykernel.oracle.shapes import Shape, ShapeLike, parse_shape, shape_text
from drykernel.oracle.tolerances import Tolerance, choose_tolerance
from drykernel.oracle.values import Values


@dataclass(frozen=True)
class Side:
    """One side as the user describes it."""

    contents: Contents
    dtype: object = None
    layout: str | Layout | None = None


def compare_sources(
    session: Session,
    actual: Any,
    expected: Any,
    *,
    dtype: object = None,
    shape: ShapeLike | None = None,
    valid: ShapeLike | None = None,
    layout: str | Layout | None = None,
    expected_dtype: object = None,
    expected_layout: str | Layout | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    tolerance: str | None = None,
    allow_non_finite: bool = False,
    span: Span | None = None,
) -> None:
    """What `compare` does. `span` is the line that asked for it."""
    first = Side(contents_of(actual, "actual"), dtype, layout)
    second = Side(contents_of(expected, "expected"), expected_dtype, expected_layout)
    got, wanted = operands(first, second, shape, valid)
    allowed, slack = choose_tolerance(coarser(got, wanted), atol, rtol, tolerance), None
    if got.number.block_bits and got.number != wanted.number and allowed.origin:
        allowed, slack = Tolerance(origin=f"one step of {got.number}", varies=True), block_steps(got, wanted)
    comparison = compare_values(
        got,
        wanted,
        allowed,
        name=first.contents.name,
        slack=slack,
        allow_non_finite=allow_non_finite,
        progress=session.progress,
    )
    session.judge(comparison.judgement())
    locations = () if span is None else (Location(span, "host", "compared here"),)
    for finding in comparison.findings():
        session.report(replace(finding, locations=locations))
    paths = [side for side in (actual, expected) if isinstance(side, str | os.PathLike)]
    if len(paths) == 2 and os.path.samefile(*paths):
        session.note("both sides are the same file")


def contents_of(source: Any, name: str) -> Contents:
    """Of a path, raw bytes, or anything that NumPy makes an array of, such as a list or a CPU tensor."""
    if isinstance(source, str | os.PathLike):
        return files.read(source)
    is_raw = isinstance(source, bytes | bytearray)
    try:
        array = np.frombuffer(source, np.uint8) if is_raw else np.asarray(source)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInputError(f"cannot make an array of {name}: {error}") from None
    if not array.size:
        raise InvalidInputError(f"{name} is empty")
    return Contents(name, array, is_raw)


def operands(
    actual: Side, expected: Side, shape: ShapeLike | None = None, valid: ShapeLike | None = None
) -> tuple[Values, Values]:
    first, second = _formats(actual, expected)
    extents = _shape(actual, expected, first, second) if shape is None else parse_shape(shape)
    corner = extents if valid is None else layouts.row_major(extents).valid(valid).shape
    got = stored_values(actual, first, [extents], reshape=shape is not None)
    wanted = stored_values(expected, second, [extents, corner], reshape=shape is not None)
    return replace(got, layout=got.layout.valid(corner)), replace(wanted, layout=wanted.layout.valid(corner))


def _formats(actual: Side, expected: Side) -> tuple[NumberFormat, NumberFormat]:
    stated, stated_second = (
        None if side.dtype is None else number_format(side.dtype) for side in (actual, expected)
    )
    first = files.format_of(actual.contents, stated)
    second = files.format_of(expected.contents, stated_second or stated)
    contradicted = stated and stated not in (first, None if stated_second else second)
    if contradicted or (stated_second and stated_second != second):
        side, wish = (actual, stated) if contradicted else (expected, stated_second)
        raise InvalidInputError(f"{side.contents.name} holds {side.contents.data.dtype}, not {wish}")
    for side, own, other in ((actual, first, second), (expected, second, first)):
        if own is None and (other is None or files.format_of(side.contents, other) is None):
            raise InvalidInputError(
                f"{side.contents.name} does not say what type its values are; give --dtype"
            )
    first, second = first or second, second or first
    assert first is not None and second is not None
    return first, second


def _shape(actual: Side, expected: Side, first: NumberFormat, second: NumberFormat) -> Shape:
    sides = ((expected, second), (actual, first))
    for side, _ in sides:
        if isinstance(side.layout, Layout):
            return side.layout.shape
    shaped = [
        side.contents.data.shape
        for side, number in sides
        if not (side.contents.is_raw or side.layout or number.block_bits)
    ]
    if shaped:
        return max(shaped, key=len) or (1,)
    if actual.layout or expected.layout:
        raise InvalidInputError("a layout needs the array's shape; give --shape")
    size_bytes = expected.contents.data.nbytes
    if (count := second.count_in(size_bytes)) is None:
        message = (
            f"{expected.contents.name} has {size_bytes:,} bytes, which is no whole number of {second} values"
        )
        raise InvalidInputError(f"{message}; it is truncated, or of another dtype")
    return (count,)


def stored_values(side: Side, number: NumberFormat, shapes: list[Shape], *, reshape: bool = False) -> Values:
    """The side's values in the first of `shapes` that fits.

    An array's own shape must agree too, unless it is flat, has a layout, or the user asked to `reshape` it.
    """
    name, data = side.contents.name, side.contents.data
    candidates = [_layout(side.layout, shape, number) for shape in shapes]
    layout = next((each for each in candidates if data.nbytes in _sizes(each, number)), None)
    if layout is None and side.contents.is_raw:
        how = "" if side.layout is None else f" {candidates[0].name}"
        raise files.wrong_size(name, data.nbytes, number, shapes[0], candidates[0].size, how)
    own = [extent for extent in data.shape if extent > 1]
    shaped = len(own) > 1 and side.layout is None and not number.block_bits
    if layout is None or (shaped and not _agree(own, layout.shape, reshape)):
        transposed = "; is one of them transposed?" if own[::-1] == list(shapes[0]) else ""
        wanted = (
            shape_text(shapes[0])
            if side.layout is None
            else f"{candidates[0]} ({candidates[0].size:,} stored)"
        )
        raise InvalidInputError(f"{name} is {shape_text(data.shape)}, not {wanted}{transposed}")
    if shaped and data.shape == layout.shape and data.flags.f_contiguous and not data.flags.c_contiguous:
        data, layout = data.T, layouts.column_major(layout.shape)
    storage = np.ravel(data)
    if not number.block_bits and storage.dtype.name != number.name:
        storage = storage.astype(storage.dtype.newbyteorder("="), copy=False).view(number.dtype)
    return Values(storage, number, layout, layout_is_claimed=side.layout is not None)


def _agree(own: list[int], shape: Shape, reshape: bool) -> bool:
    wanted = [extent for extent in shape if extent > 1]
    return own == wanted or (reshape and len(own) != len(wanted))


def _sizes(layout: Layout, number: NumberFormat) -> tuple[int, ...]:
    return tuple(number.size_bytes(size) for size in (layout.size, layout.whole_size))


def _layout(layout: str | Layout | None, shape: Shape, number: NumberFormat) -> Layout:
    if isinstance(layout, Layout):
        return layout.valid(shape)
    if layout is None and number.block_bits and len(shape) > 1:
        layout = "faces"  # Block floats exist only as tiles.
    return parse_layout(layout or "row-major", shape, number)


def coarser(actual: Values, expected: Values) -> NumberFormat:
    """The format whose default tolerance applies."""
    return max(actual.number, expected.number, key=lambda number: number.unit_roundoff)


def block_steps(actual: Values, expected: Values) -> Slack:
    """The step between neighbouring block floats at each element.

    It is taken from the expected values, so that a wild exponent cannot excuse its own block.
    """
    layout, size = actual.layout, block_floats.BLOCK_VALUES

    def steps(numbers: Indices) -> NDArray[np.float64]:
        blocks, inverse = np.unique(layout.positions(numbers) // size, return_inverse=True)
        members = layout.numbers(
            np.minimum(blocks[:, None] * size + np.arange(size), layout.size - 1).ravel()
        )
        magnitudes = np.abs(expected.take(np.maximum(members, 0)).astype(np.float64))
        largest = (
            np.where((members == PADDING) | ~np.isfinite(magnitudes), 0, magnitudes).reshape(-1, size).max(1)
        )
        step = np.ldexp(actual.number.unit_roundoff, np.frexp(largest)[1])
        return np.asarray(np.where(largest > 0, step, 0)[inverse])

    return steps
