"""`syncwarp` orders only the lanes in its mask."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def swap(out):
    tile = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    tile[t] = t  # expect: race
    cuda.syncwarp(0xFFFF if t < 16 else 0xFFFF0000)
    out[t] = tile[t ^ 16]  # expect: race


out = cuda.device_array(32, np.int32)
swap[1, 32](out)
