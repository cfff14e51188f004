"""Busy and spare threads wait at different barriers."""

import numpy as np
from numba import cuda, float64


@cuda.jit
def rotate(x, out):
    tile = cuda.shared.array(32, float64)
    t, n = cuda.threadIdx.x, len(x)
    if t < n:
        tile[t] = x[t]
        cuda.syncthreads()  # expect: barrier-divergence
    else:
        cuda.syncthreads()  # expect: barrier-divergence
    if t < n:
        out[t] = tile[(t + 1) % n]


x = np.arange(20.0)
out = cuda.device_array_like(x)
rotate[1, 32](cuda.to_device(x), out)
out.copy_to_host()
