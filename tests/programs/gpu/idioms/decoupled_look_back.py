"""A one-pass scan: blocks take tickets, and wait only for blocks that have started."""

import numpy as np
from numba import cuda, int64

EMPTY, OWN_SUM, PREFIX = 0, 1, 2


@cuda.jit
def scan(x, tickets, status, sums):
    shared = cuda.shared.array(2, int64)
    t = cuda.threadIdx.x
    if t == 0:
        shared[0] = cuda.atomic.add(tickets, 0, 1)
    cuda.syncthreads()
    part = shared[0]
    own = x[part * 4 : part * 4 + 4]
    value = 0
    for k in range(t + 1):
        value += own[k]
    if t == 3:
        sums[part, OWN_SUM] = value
        cuda.threadfence()
        cuda.atomic.exch(status, part, OWN_SUM)
        before, other = 0, part - 1
        while other >= 0:
            state = cuda.atomic.add(status, other, 0)
            if state != EMPTY:
                cuda.threadfence()
                before += sums[other, state]
                other = -1 if state == PREFIX else other - 1
        sums[part, PREFIX] = before + value
        cuda.threadfence()
        cuda.atomic.exch(status, part, PREFIX)
        shared[1] = before
    cuda.syncthreads()
    own[t] = shared[1] + value


x = cuda.to_device(np.arange(48))
tickets, status = cuda.to_device(np.zeros(1, np.int32)), cuda.to_device(np.zeros(12, np.int32))
scan[12, 4](x, tickets, status, cuda.device_array((12, 3), np.int64))
assert (x.copy_to_host() == np.arange(48).cumsum()).all()
