"""A warp reduction in which the spare lanes take part with zeros."""

import numpy as np
from numba import cuda


@cuda.jit
def total(x, out):
    i = cuda.grid(1)
    value = x[i] if i < len(x) else 0.0
    for step in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, step)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, value)


out = cuda.to_device(np.zeros(1))
total[1, 64](cuda.to_device(np.arange(50.0)), out)
assert out.copy_to_host()[0] == 1225
