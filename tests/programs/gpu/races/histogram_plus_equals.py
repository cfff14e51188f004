"""Plain additions to the bins can be lost, though a run that takes turns counts right."""

import numpy as np
from numba import cuda


@cuda.jit
def histogram(x, bins):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        bins[x[i]] += 1  # expect: race


x = np.arange(200) * 7 % 10
bins = cuda.to_device(np.zeros(10, np.int32))
histogram[2, 32](cuda.to_device(x), bins)
bins.copy_to_host()
