"""Refilling a pageable source works because the driver stages it, but nothing promises that."""

import numpy as np
from numba import cuda


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]


stream = cuda.stream()
data = np.zeros(32)
x = cuda.to_device(data, stream=stream)  # expect: race warning
data += 1  # expect: race warning
double[1, 32](x, x)
assert (x.bind(0).copy_to_host() == 0).all()
