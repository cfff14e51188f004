"""The block has more threads than the tile has elements."""

import numpy as np
from numba import cuda, float64


@cuda.jit
def rotate(x, out):
    tile = cuda.shared.array(16, float64)
    t, n = cuda.threadIdx.x, len(x)
    if t < n:
        tile[t] = x[t]  # expect: out-of-bounds
    cuda.syncthreads()
    if t < n:
        out[t] = tile[t]


x = np.arange(20.0)
out = cuda.device_array_like(x)
rotate[1, 32](cuda.to_device(x), out)
out.copy_to_host()
