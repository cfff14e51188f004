"""A loop that runs long, but ends."""

import numpy as np
from numba import cuda


@cuda.jit
def halvings(x, out):
    i = cuda.grid(1)
    value = x[i]
    while value > 1:
        value //= 2
    out[i] = value


out = cuda.device_array(8, np.int64)
halvings[1, 8](cuda.to_device(np.arange(8) << 40), out)
assert out.copy_to_host().tolist() == [0] + [1] * 7
