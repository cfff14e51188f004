"""Lanes that the mask names wait at the block barrier instead."""

import numpy as np
from numba import cuda


@cuda.jit
def broadcast(out):
    t = cuda.threadIdx.x
    value = t + 7
    if t < 16:
        value = cuda.shfl_sync(0xFFFFFFFF, value, 0)  # expect: deadlock
    cuda.syncthreads()  # expect: deadlock
    out[t] = value


out = cuda.device_array(32, np.int64)
broadcast[1, 32](out)
assert out.copy_to_host().tolist() == [7] * 16 + list(range(23, 39))  # expect: deadlock
