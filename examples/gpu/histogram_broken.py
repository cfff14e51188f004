"""The histogram with a plain `+=`. The counts can come out right, and a GPU still loses updates."""

import numpy as np
from numba import cuda, int32

BINS = 256


@cuda.jit
def histogram(x, bins):
    counts = cuda.shared.array(BINS, int32)
    t = cuda.threadIdx.x
    counts[t] = 0
    cuda.syncthreads()

    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        counts[x[i]] += 1
    cuda.syncthreads()
    cuda.atomic.add(bins, t, counts[t])


x = np.random.default_rng(0).integers(0, BINS, 100_000, np.uint8)
bins = cuda.to_device(np.zeros(BINS, np.int32))
histogram[32, BINS](cuda.to_device(x), bins)
print("matches NumPy:", np.array_equal(bins.copy_to_host(), np.bincount(x, minlength=BINS)))
