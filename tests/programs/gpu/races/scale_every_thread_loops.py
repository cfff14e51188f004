"""Every thread loops over all the data."""

import numpy as np
from numba import cuda


@cuda.jit
def scale(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i]  # expect: race warning


x = np.arange(50.0)
out = cuda.device_array_like(x)
scale[4, 16](cuda.to_device(x), out)
assert (out.copy_to_host() == 2 * x).all()
