"""Every block reaches the grid barrier, also those with no work."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse(x):
    i = cuda.grid(1)
    value = x[i] if i < len(x) else 0
    cuda.cg.this_grid().sync()
    if i < len(x):
        x[len(x) - 1 - i] = value


x = cuda.to_device(np.arange(48))
reverse[4, 16](x)
assert (x.copy_to_host() == np.arange(48)[::-1]).all()
