"""A recursion that ends."""

import numpy as np
from numba import cuda


@cuda.jit("int64(int64)", device=True)
def mix(n):
    if n <= 0:
        return 1
    return (mix(n - 2) * 31 + n) % 1000


@cuda.jit
def mixes(out):
    t = cuda.threadIdx.x
    out[t] = mix(t)


out = cuda.device_array(4, np.int64)
mixes[1, 4](out)
assert out.copy_to_host().tolist() == [1, 32, 33, 995]
