"""The guard lets one thread too many through."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(x, out):
    i = cuda.grid(1)
    if i <= len(x):
        out[i] = 2 * x[i]  # expect: out-of-bounds


x = np.arange(50.0)
out = cuda.device_array_like(x)
scale[4, 16](cuda.to_device(x), out)
out.copy_to_host()
