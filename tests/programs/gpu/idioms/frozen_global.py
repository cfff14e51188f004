"""A kernel keeps the value that a global had when it was compiled."""

import numpy as np
from numba import cuda

OFFSET = 1


@cuda.jit
def shift(out):
    out[cuda.grid(1)] = OFFSET


out = cuda.device_array(4, np.int64)
shift[1, 4](out)
OFFSET = 2
shift[1, 4](out)
assert (out.copy_to_host() == 1).all()
