"""A block barrier is used as if it spanned the grid."""

import numpy as np
from numba import cuda


@cuda.jit
def mirrored_squares(x, squares, out):
    i = cuda.grid(1)
    squares[i] = x[i] ** 2  # expect: race
    cuda.syncthreads()
    out[i] = squares[len(out) - 1 - i]  # expect: race


x = cuda.to_device(np.arange(64))
squares, out = cuda.device_array_like(x), cuda.device_array_like(x)
mirrored_squares[4, 16](x, squares, out)
out.copy_to_host()
