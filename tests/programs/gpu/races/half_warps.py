"""Each half of a warp swaps values under a mask of its own."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def swap(out):
    tile = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    tile[t] = t
    cuda.syncwarp(0xFFFF if t < 16 else 0xFFFF0000)
    out[t] = tile[t ^ 1]


out = cuda.device_array(32, np.int32)
swap[1, 32](out)
assert (out.copy_to_host() == np.arange(32) ^ 1).all()
