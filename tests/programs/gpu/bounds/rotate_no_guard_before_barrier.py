"""Spare threads go out of bounds, and the others must not wait for them."""

import numpy as np
from numba import cuda, float64


@cuda.jit
def rotate(x, out):
    tile = cuda.shared.array(32, float64)
    t, n = cuda.threadIdx.x, len(x)
    tile[t] = x[t]  # expect: out-of-bounds
    cuda.syncthreads()
    out[t] = tile[(t + 1) % n]


x = np.arange(20.0)
out = cuda.device_array_like(x)
rotate[1, 32](cuda.to_device(x), out)
out.copy_to_host()
