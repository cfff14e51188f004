"""The program's own arrays, pinned or mapped, and used only after a wait."""

import numpy as np
from numba import cuda


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]


stream = cuda.stream()
data, result = np.ones(32), np.zeros(32)
with cuda.pinned(data), cuda.mapped(result) as mapped:
    for step in range(3):
        data[:] = step
        double[1, 32, stream](cuda.to_device(data, stream=stream), mapped)
        assert data[0] == step and result.shape == (32,)
        stream.synchronize()
        assert result[5] == 2 * step
assert (result == 4).all()
