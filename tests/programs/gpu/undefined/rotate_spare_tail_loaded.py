"""Spare threads load a tail that nobody wrote, and drop the value."""

import numpy as np
from numba import cuda, float64


@cuda.jit
def rotate(x, out):
    tile = cuda.shared.array(32, float64)
    t, n = cuda.threadIdx.x, len(x)
    if t < n:
        tile[t] = x[t]
    cuda.syncthreads()
    value = tile[(t + 1) % n if t < n else t]  # expect: uninitialized-read warning
    if t < n:
        out[t] = value


x = np.arange(20.0)
out = cuda.device_array_like(x)
rotate[1, 32](cuda.to_device(x), out)
assert (out.copy_to_host() == np.roll(x, -1)).all()
