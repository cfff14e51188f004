"""An atomic addition goes to a bin that does not exist."""

import numpy as np
from numba import cuda


@cuda.jit
def histogram(x, bins):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        cuda.atomic.add(bins, x[i], 1)  # expect: out-of-bounds


x = np.arange(200) * 7 % 10
bins = cuda.to_device(np.zeros(x.max(), np.int32))
histogram[2, 32](cuda.to_device(x), bins)
bins.copy_to_host()
