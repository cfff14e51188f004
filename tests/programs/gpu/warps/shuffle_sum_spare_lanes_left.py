"""The sum takes in values of lanes that have returned."""

import numpy as np
from numba import cuda


@cuda.jit
def total(x, out):
    i = cuda.grid(1)
    if i >= len(x):
        return
    value = x[i]
    for step in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, step)  # expect: uninitialized-read
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, value)  # expect: uninitialized-read


out = cuda.to_device(np.zeros(1))
total[1, 64](cuda.to_device(np.arange(50.0)), out)
