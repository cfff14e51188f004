"""Dividing by zero ends no thread, so all reach the barrier."""

import numpy as np
from numba import cuda


@cuda.jit
def shares(x, out):
    t = cuda.threadIdx.x
    share = 12 // x[t]
    cuda.syncthreads()
    out[t] = share


out = cuda.device_array(4, np.int64)
shares[1, 4](cuda.to_device(np.arange(4)), out)
assert out.copy_to_host().tolist() == [0, 12, 6, 4]
