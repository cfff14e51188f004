"""A scan by shuffles inside warps and shared memory between them."""

import numpy as np
from numba import cuda, int64


@cuda.jit(device=True)
def warp_scan(value):
    for step in (1, 2, 4, 8, 16):
        below = cuda.shfl_up_sync(0xFFFFFFFF, value, step)
        if cuda.laneid >= step:
            value += below
    return value


@cuda.jit
def scan(x):
    totals = cuda.shared.array(32, int64)
    t = cuda.threadIdx.x
    warp, num_warps = t // 32, cuda.blockDim.x // 32
    value = warp_scan(x[t])
    if cuda.laneid == 31:
        totals[warp] = value
    cuda.syncthreads()
    if warp == 0:
        totals[t] = warp_scan(totals[t] if t < num_warps else 0)
    cuda.syncthreads()
    x[t] = value + (totals[warp - 1] if warp else 0)


x = cuda.to_device(np.arange(96))
scan[1, 96](x)
assert (x.copy_to_host() == np.arange(96).cumsum()).all()
