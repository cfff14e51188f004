"""Each step swaps disjoint pairs, and a barrier parts the steps."""

import numpy as np
from numba import cuda


@cuda.jit
def sort(x):
    t = cuda.threadIdx.x
    size = 2
    while size <= len(x):
        stride = size // 2
        while stride:
            partner = t ^ stride
            if partner > t and (x[t] > x[partner]) == (t & size == 0):
                x[t], x[partner] = x[partner], x[t]
            cuda.syncthreads()
            stride //= 2
        size *= 2


x = cuda.to_device(np.arange(32) * 13 % 32)
sort[1, 32](x)
assert (x.copy_to_host() == np.arange(32)).all()
