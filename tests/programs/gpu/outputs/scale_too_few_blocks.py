"""The number of blocks is rounded down."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(x, out):
    i = cuda.grid(1)
    if i < len(x):
        out[i] = 2 * x[i]


x = np.arange(50.0)
out = cuda.device_array_like(x)
scale[len(x) // 16, 16](cuda.to_device(x), out)  # expect: unwritten-output warning
out.copy_to_host()
