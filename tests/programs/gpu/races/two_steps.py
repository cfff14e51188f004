"""The second step reads other blocks' results, so it has a launch of its own."""

import numpy as np
from numba import cuda


@cuda.jit
def square(x, squares):
    i = cuda.grid(1)
    squares[i] = x[i] ** 2


@cuda.jit
def mirror(squares, out):
    i = cuda.grid(1)
    out[i] = squares[len(out) - 1 - i]


x = cuda.to_device(np.arange(64))
squares, out = cuda.device_array_like(x), cuda.device_array_like(x)
square[4, 16](x, squares)
mirror[4, 16](squares, out)
assert (out.copy_to_host() == np.arange(64)[::-1] ** 2).all()
