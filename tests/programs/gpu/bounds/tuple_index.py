"""Four threads look up three weights in a tuple."""

import numpy as np
from numba import cuda

WEIGHTS = (0.25, 0.5, 0.25)


@cuda.jit
def weigh(x):
    i = cuda.grid(1)
    x[i] *= WEIGHTS[i]  # expect: out-of-bounds


weigh[1, 4](cuda.to_device(np.ones(4)))
