"""Host arrays in a stream, used after the wait."""

import numpy as np
from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]


stream = cuda.stream()
data, result = np.zeros(32), np.zeros(32)
with stream.auto_synchronize():
    fill[1, 32, stream](data, 1)
    double[1, 32, stream](data, result)
    again = cuda.to_device(result, stream=stream).copy_to_host(stream=stream)
data += 1
assert (result == data).all() and (again == 2).all()
