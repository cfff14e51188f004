"""A launch in a stream does not wait for its host arguments to come back."""

import numpy as np
from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


stream = cuda.stream()
result = np.zeros(32)
fill[1, 32, stream](result, 1)  # expect: early-read warning
assert result[0] == 1  # expect: early-read warning
