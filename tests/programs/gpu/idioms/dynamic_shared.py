"""Dynamic shared arrays all start at one address, so slices keep them apart."""

import numpy as np
from numba import cuda, float64, int32


@cuda.jit
def weigh(out):
    values = cuda.shared.array(0, float64)
    counts = cuda.shared.array(0, int32)[32:]
    t = cuda.threadIdx.x
    values[t] = t / 2
    counts[t] = t
    cuda.syncthreads()
    out[t] = values[15 - t] * counts[15 - t]


out = cuda.device_array(16)
weigh[1, 16, 0, 16 * 8 + 16 * 4](out)
assert (out.copy_to_host() == np.arange(16)[::-1] ** 2 / 2).all()
