"""The host changes its own pinned array before the upload has read it."""

import numpy as np
from numba import cuda

stream = cuda.stream()
data = np.zeros(32)
with cuda.pinned(data):
    x = cuda.to_device(data, stream=stream)  # expect: race
    data[3] = 1  # expect: race
    stream.synchronize()
