"""The block that finishes last adds up the partial sums."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def total(x, partial, tickets, out):
    is_last = cuda.shared.array(1, int32)
    block, t = cuda.blockIdx.x, cuda.threadIdx.x
    if t == 0:
        partial[block] = x[2 * block] + x[2 * block + 1]
        cuda.threadfence()
        is_last[0] = cuda.atomic.add(tickets, 0, 1) == cuda.gridDim.x - 1
        cuda.threadfence()
    cuda.syncthreads()
    if is_last[0]:
        cuda.atomic.add(out, 0, partial[t])


tickets, out = cuda.to_device(np.zeros(1, np.int32)), cuda.to_device(np.zeros(1))
total[8, 8](cuda.to_device(np.arange(16.0)), cuda.device_array(8), tickets, out)
assert out.copy_to_host()[0] == 120
