"""A tree reduction: each block halves its tile until one sum is left."""

import numpy as np
from numba import cuda, int64

THREADS = 256


@cuda.jit
def block_sums(x, sums):
    tile = cuda.shared.array(THREADS, int64)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = x[i] if i < len(x) else 0
    cuda.syncthreads()

    step = THREADS // 2
    while step > 0:
        if t < step:
            tile[t] += tile[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = tile[0]


x = np.arange(100_000)
blocks = (len(x) + THREADS - 1) // THREADS
sums = cuda.device_array(blocks, np.int64)
block_sums[blocks, THREADS](cuda.to_device(x), sums)
print("matches NumPy:", sums.copy_to_host().sum() == x.sum())
