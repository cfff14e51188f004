"""The upper half names the whole warp, the lower half only itself."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def swap(out):
    tile = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    tile[t] = t
    cuda.syncwarp(0x1FFFF if t < 16 else 0xFFFF8000)  # expect: misuse
    out[t] = tile[t ^ 1]


out = cuda.device_array(32, np.int32)
swap[1, 32](out)
