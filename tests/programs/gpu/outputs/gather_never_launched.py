"""The host reads back an array that no launch was given."""

import numpy as np
from numba import cuda


@cuda.jit
def gather(x, indices, out):
    i = cuda.grid(1)
    source = indices[i]
    out[i] = x[source]


x = cuda.to_device(np.arange(8.0))
indices = cuda.to_device(np.arange(8) ^ 1)
out = cuda.device_array_like(x)
gather[1, 8](x, indices, cuda.device_array_like(x))
out.copy_to_host()  # expect: unwritten-output warning
