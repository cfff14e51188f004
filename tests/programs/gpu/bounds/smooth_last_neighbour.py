"""The last thread has no right neighbour."""

import numpy as np
from numba import cuda


@cuda.jit
def smooth(x, out):
    i = cuda.grid(1)
    if 0 < i < len(x):
        out[i] = (x[i - 1] + x[i + 1]) / 2  # expect: out-of-bounds


x = cuda.to_device(np.arange(64.0))
out = cuda.to_device(np.arange(64.0))
smooth[4, 16](x, out)
