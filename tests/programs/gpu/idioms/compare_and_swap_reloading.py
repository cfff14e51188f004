"""A compare-and-swap loop that loads its guess afresh each round, and may give up."""

import numpy as np
from numba import cuda


@cuda.jit
def maximum(x, best):
    value = x[cuda.grid(1)]
    while True:
        old = best[0]
        if old >= value or cuda.atomic.cas(best, 0, old, value) == old:
            break


best = cuda.to_device(np.zeros(1, np.int64))
maximum[3, 16](cuda.to_device(np.arange(48) * 11 % 48), best)
assert best.copy_to_host()[0] == 47
