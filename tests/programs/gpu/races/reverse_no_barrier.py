"""A thread overwrites an element that its mirror may not have read yet."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse(x):
    t = cuda.threadIdx.x
    value = x[63 - t]  # expect: race
    x[t] = value  # expect: race


x = cuda.to_device(np.arange(64))
reverse[1, 64](x)
