"""The host reads its own pinned array before the copy into it has ended."""

import numpy as np
from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


stream = cuda.stream()
x = cuda.device_array(32)
result = np.zeros(32)
with cuda.pinned(result):
    fill[1, 32, stream](x, 1)
    x.copy_to_host(result, stream=stream)  # expect: early-read
    total = np.sum(result)  # expect: early-read
    stream.synchronize()
