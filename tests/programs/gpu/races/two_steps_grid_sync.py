"""A cooperative grid barrier orders all blocks."""

import numpy as np
from numba import cuda


@cuda.jit
def mirrored_squares(x, squares, out):
    i = cuda.grid(1)
    squares[i] = x[i] ** 2
    cuda.cg.this_grid().sync()
    out[i] = squares[len(out) - 1 - i]


x = cuda.to_device(np.arange(64))
squares, out = cuda.device_array_like(x), cuda.device_array_like(x)
mirrored_squares[4, 16](x, squares, out)
assert (out.copy_to_host() == np.arange(64)[::-1] ** 2).all()
