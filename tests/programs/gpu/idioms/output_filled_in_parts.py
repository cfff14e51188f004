"""Several launches, each with too few threads for the whole, fill one array."""

import numpy as np
from numba import cuda


@cuda.jit
def fill(out, start):
    i = start + cuda.grid(1)
    out[i] = i


out = cuda.device_array(96)
for start in (0, 32, 64):
    fill[2, 16](out, start)
assert (out.copy_to_host() == np.arange(96)).all()
