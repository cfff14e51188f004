"""The local array is one element short."""

import numpy as np
from numba import cuda, int64


@cuda.jit(device=True)
def window_sum(window):
    sums = cuda.local.array(4, int64)
    sums[0] = 0
    for k in range(4):
        sums[k + 1] = sums[k] + window[k]  # expect: out-of-bounds
    return sums[-1]


@cuda.jit
def window_sums(x, out):
    i = cuda.grid(1)
    out[i] = window_sum(x[i : i + 4])


out = cuda.device_array(16, np.int64)
window_sums[2, 8](cuda.to_device(np.arange(32)), out)
out.copy_to_host()
