"""Shared memory does not start as zeros."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def count_odd(x, out):
    count = cuda.shared.array(1, int32)
    t = cuda.threadIdx.x
    if x[t] % 2:
        cuda.atomic.add(count, 0, 1)  # expect: uninitialized-read
    cuda.syncthreads()
    if t == 0:
        out[0] = count[0]  # expect: uninitialized-read


out = cuda.device_array(1, np.int32)
count_odd[1, 64](cuda.to_device(np.arange(64)), out)
out.copy_to_host()
