"""Zeros in the output hide that the last elements were skipped."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(x, out):
    i = cuda.grid(1)
    if i < len(x):
        out[i] = 2 * x[i]


x = np.arange(50.0)
out = cuda.to_device(np.zeros_like(x))
scale[len(x) // 16, 16](cuda.to_device(x), out)  # expect: unwritten-output warning
out.copy_to_host()
