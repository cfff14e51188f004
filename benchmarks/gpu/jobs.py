"""The data of the four benchmark jobs, the same for every tool."""

import numpy as np

BLOCK = 256
TILE = 16
BINS = 256


def job(name, size):
    """The grid, the block, the inputs and the right output."""
    length = size * size if name == "tiled_matmul" else size
    values = np.random.default_rng(0).integers(0, BINS, length, np.int32)
    line = (size // BLOCK,), (BLOCK,)
    if name == "histogram":
        return *line, [values], np.bincount(values, minlength=BINS).astype(np.int32)
    values = (values % 8).astype(np.float32)
    if name == "vector_add":
        return *line, [values, values], values + values
    if name == "tree_reduction":
        return *line, [values], values.reshape(-1, BLOCK).sum(axis=1)
    matrix = values.reshape(size, size)
    expected = np.einsum("ik,kj->ij", matrix, matrix)  # No BLAS: its idle threads would burn CPU time.
    return (size // TILE, size // TILE), (TILE, TILE), [matrix, matrix], expected
