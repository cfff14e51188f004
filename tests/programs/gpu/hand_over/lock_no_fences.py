"""Atomics alone order nothing else."""

import numpy as np
from numba import cuda


@cuda.jit
def add_up(lock, total):
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    total[0] += cuda.grid(1)  # expect: race
    cuda.atomic.exch(lock, 0, 0)


total = cuda.to_device(np.zeros(1, np.int64))
add_up[2, 40](cuda.to_device(np.zeros(1, np.int32)), total)
assert total.copy_to_host()[0] == sum(range(80))
