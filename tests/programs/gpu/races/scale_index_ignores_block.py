"""Every block works on the first elements."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(x, out):
    i = cuda.threadIdx.x
    if i < len(x):
        out[i] = 2 * x[i]  # expect: race warning


x = np.arange(50.0)
out = cuda.device_array_like(x)
scale[4, 16](cuda.to_device(x), out)
