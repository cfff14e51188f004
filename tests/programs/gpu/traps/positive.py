"""An assertion that holds."""

import numpy as np
from numba import cuda


@cuda.jit
def invert(x, out):
    i = cuda.grid(1)
    assert x[i] > 0, "the input must be positive"
    out[i] = 1 / x[i]


x = np.arange(1.0, 9.0)
out = cuda.device_array_like(x)
invert[1, 8](cuda.to_device(x), out)
assert (out.copy_to_host() == 1 / x).all()
