"""Other threads may add to the counter before thread 0 has zeroed it."""

import numpy as np
from numba import cuda, int32


@cuda.jit
def count_odd(x, out):
    count = cuda.shared.array(1, int32)
    t = cuda.threadIdx.x
    if t == 0:
        count[0] = 0  # expect: race
    if x[t] % 2:
        cuda.atomic.add(count, 0, 1)  # expect: race
    cuda.syncthreads()
    if t == 0:
        out[0] = count[0]


out = cuda.device_array(1, np.int32)
count_odd[1, 64](cuda.to_device(np.arange(64)), out)
out.copy_to_host()
