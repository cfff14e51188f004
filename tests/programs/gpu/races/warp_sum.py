"""The last steps of a reduction in one warp, ordered by `syncwarp`."""

import numpy as np
from numba import cuda, int64


@cuda.jit
def warp_sum(x, out):
    tile = cuda.shared.array(32, int64)
    t = cuda.threadIdx.x
    tile[t] = x[t]
    cuda.syncwarp()
    for step in (16, 8, 4, 2, 1):
        if t < step:
            tile[t] += tile[t + step]
        cuda.syncwarp()
    if t == 0:
        out[0] = tile[0]


out = cuda.device_array(1, np.int64)
warp_sum[1, 32](cuda.to_device(np.arange(32)), out)
assert out.copy_to_host()[0] == 496
