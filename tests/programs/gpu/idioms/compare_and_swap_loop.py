"""A plain load that only starts a compare-and-swap loop is no race."""

import numpy as np
from numba import cuda


@cuda.jit(device=True)
def atomic_multiply(cell, factor):
    old = cell[0]
    while True:
        seen = cuda.atomic.cas(cell, 0, old, old * factor % 1009)
        if seen == old:
            return
        old = seen


@cuda.jit
def product(cell):
    atomic_multiply(cell, cuda.grid(1) + 1)


cell = cuda.to_device(np.ones(1, np.int64))
product[3, 16](cell)
assert cell.copy_to_host()[0] == np.prod(np.arange(1, 49, dtype=object)) % 1009
