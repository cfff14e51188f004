"""`device_array` does not give zeros."""

import numpy as np
from numba import cuda


@cuda.jit
def histogram(x, bins):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        cuda.atomic.add(bins, x[i], 1)  # expect: uninitialized-read


x = np.arange(200) * 7 % 10
bins = cuda.device_array(10, np.int32)
histogram[2, 32](cuda.to_device(x), bins)
bins.copy_to_host()
