"""Lanes outside a ballot's mask are shuffled from, but their values are dropped."""

import numpy as np
from numba import cuda


@cuda.jit
def total(x, out):
    i = cuda.grid(1)
    mask = cuda.ballot_sync(0xFFFFFFFF, i < len(x))
    if i < len(x):
        value = x[i]
        for step in (16, 8, 4, 2, 1):
            other = cuda.shfl_down_sync(mask, value, step)
            if i + step < len(x):
                value += other
        if cuda.laneid == 0:
            cuda.atomic.add(out, 0, value)


out = cuda.to_device(np.zeros(1))
total[1, 64](cuda.to_device(np.arange(50.0)), out)
assert out.copy_to_host()[0] == 1225
