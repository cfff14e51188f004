"""The upper half passes the lower half's mask."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def swap(out):
    tile = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    tile[t] = t
    cuda.syncwarp(0xFFFF)  # expect: misuse
    out[t] = tile[t ^ 1]


out = cuda.device_array(32, np.int32)
swap[1, 32](out)
