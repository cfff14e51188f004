"""The first step reads a tile that is still being loaded."""

import numpy as np
from numba import cuda, float32


@cuda.jit
def block_sums(x, sums):
    tile = cuda.shared.array(64, float32)
    t = cuda.threadIdx.x
    tile[t] = x[cuda.grid(1)]  # expect: race
    step = 32
    while step > 0:
        if t < step:
            tile[t] += tile[t + step]  # expect: race
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = tile[0]


x = np.arange(128, dtype=np.float32)
sums = cuda.device_array(2, np.float32)
block_sums[2, 64](cuda.to_device(x), sums)
sums.copy_to_host()
