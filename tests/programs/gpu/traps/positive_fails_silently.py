"""Without `debug=True` a failed assertion just ends the thread."""

import numpy as np
from numba import cuda


@cuda.jit
def invert(x, out):
    i = cuda.grid(1)
    assert x[i] > 0, "the input must be positive"  # expect: assertion
    out[i] = 1 / x[i]


x = np.arange(-2.0, 6.0)
out = cuda.device_array_like(x)
invert[1, 8](cuda.to_device(x), out)
out.copy_to_host()
