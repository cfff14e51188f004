"""Two axes, each with its guard."""

import numpy as np
from numba import cuda


@cuda.jit
def table(out):
    row, col = cuda.grid(2)
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = row * col


out = cuda.device_array((10, 8))
table[(3, 3), (4, 4)](out)
assert (out.copy_to_host() == np.outer(range(10), range(8))).all()
