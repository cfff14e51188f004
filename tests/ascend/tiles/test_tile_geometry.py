"""The strided pieces of a rectangle, against the documented offset of each element."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from drykernel.targets.ascend.tiles import geometry

OFFSETS = {
    "ND": lambda r, c, rows, cols, c0: r * cols + c,
    "DN": lambda r, c, rows, cols, c0: c * rows + r,
    "NZ": lambda r, c, rows, cols, c0: c // c0 * rows * c0 + r * c0 + c % c0,
    "ZN": lambda r, c, rows, cols, c0: r // c0 * cols * c0 + c * c0 + r % c0,
    "ZZ": lambda r, c, rows, cols, c0: r // 16 * 16 * cols + c // c0 * 16 * c0 + r % 16 * c0 + c % c0,
}


@given(st.sampled_from(list(OFFSETS)), st.sampled_from([8, 16, 32]), st.data())
def test_pieces_cover_a_rectangle_at_the_documented_offsets(layout, c0, data):
    box = {"ZN": (c0, 16), "ZZ": (16, c0), "DN": (c0, 1)}.get(layout, (1, c0))
    rows, cols = (side * data.draw(st.integers(1, 4)) for side in box)
    row, col = (data.draw(st.integers(0, size - 1)) for size in (rows, cols))
    shape = data.draw(st.integers(1, rows - row)), data.draw(st.integers(1, cols - col))
    storage, found = np.arange(rows * cols), np.full(shape, -1)
    for piece in geometry.pieces(geometry.tile_axes(layout, rows, cols, c0), 8, row, col, *shape):
        part = np.ndarray(piece.shape, storage.dtype, storage, piece.offset_bytes, piece.strides_bytes)
        found[piece.rows, piece.cols].flat = part.ravel()
    r, c = np.indices(shape)
    np.testing.assert_array_equal(found, OFFSETS[layout](r + row, c + col, rows, cols, c0))
