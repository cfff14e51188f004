"""A block with no work returns before the grid barrier."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse(x):
    i = cuda.grid(1)
    if i >= len(x):
        return
    value = x[i]
    cuda.cg.this_grid().sync()  # expect: deadlock
    x[len(x) - 1 - i] = value


x = cuda.to_device(np.arange(48))
reverse[4, 16](x)
assert (x.copy_to_host() == np.arange(48)[::-1]).all()  # expect: deadlock
