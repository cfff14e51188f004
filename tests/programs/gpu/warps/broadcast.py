"""Every lane in the mask makes the shuffle."""

import numpy as np
from numba import cuda


@cuda.jit
def broadcast(out):
    t = cuda.threadIdx.x
    value = t + 7
    if t < 16:
        value = cuda.shfl_sync(0xFFFF, value, 0)
    cuda.syncthreads()
    out[t] = value


out = cuda.device_array(32, np.int64)
broadcast[1, 32](out)
assert out.copy_to_host().tolist() == [7] * 16 + list(range(23, 39))
