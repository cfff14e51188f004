"""Reverses in place: all read, then all write."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse(x):
    t = cuda.threadIdx.x
    value = x[63 - t]
    cuda.syncthreads()
    x[t] = value


x = cuda.to_device(np.arange(64))
reverse[1, 64](x)
assert (x.copy_to_host() == np.arange(64)[::-1]).all()
