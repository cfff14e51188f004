"""A kernel reads an array whose upload is queued in another stream."""

import numpy as np
from numba import cuda


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]  # expect: race


copying, computing = cuda.stream(), cuda.stream()
x = cuda.to_device(np.ones(32), stream=copying)  # expect: race
y = cuda.device_array(32)
double[1, 32, computing](x, y)
cuda.synchronize()
