"""Odd numbers step over the base case, until the stack is full."""

import numpy as np
from numba import cuda


@cuda.jit("int64(int64)", device=True)
def mix(n):
    if n == 0:
        return 1
    return (mix(n - 2) * 31 + n) % 1000  # expect: capacity


@cuda.jit
def mixes(out):
    t = cuda.threadIdx.x
    out[t] = mix(t)


out = cuda.device_array(4, np.int64)
mixes[1, 4](out)
