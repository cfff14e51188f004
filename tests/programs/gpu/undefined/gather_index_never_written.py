"""An undefined index is the fault, not the access that it leads to."""

import numpy as np
from numba import cuda


@cuda.jit
def gather(x, indices, out):
    i = cuda.grid(1)
    source = indices[i]  # expect: uninitialized-read
    out[i] = x[source]  # expect: uninitialized-read


x = cuda.to_device(np.arange(8.0))
indices = cuda.device_array(8, np.int64)
out = cuda.device_array_like(x)
gather[1, 8](x, indices, out)
out.copy_to_host()
