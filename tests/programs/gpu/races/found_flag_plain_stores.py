"""Many threads store the same value: formally a race, with a sure result."""

import numpy as np
from numba import cuda


@cuda.jit
def contains(x, wanted, found):
    i = cuda.grid(1)
    if x[i] == wanted:
        found[0] = 1  # expect: race warning


found = cuda.to_device(np.zeros(1, np.int32))
contains[4, 32](cuda.to_device(np.arange(128) % 10), 3, found)
assert found.copy_to_host()[0] > 0
