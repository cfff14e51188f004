"""One atomic a warp hands out the slots, and only the filled ones are read back."""

import numpy as np
from numba import cuda


@cuda.jit
def keep_positive(x, kept, count):
    value = x[cuda.grid(1)]
    keepers = cuda.ballot_sync(0xFFFFFFFF, value > 0)
    if value > 0:
        leader, first = cuda.ffs(keepers) - 1, 0
        if cuda.laneid == leader:
            first = cuda.atomic.add(count, 0, cuda.popc(keepers))
        first = cuda.shfl_sync(keepers, first, leader)
        kept[first + cuda.popc(keepers & cuda.lanemask_lt())] = value


x = np.arange(128) * 7 % 11 - 5
kept, count = cuda.device_array_like(x), cuda.to_device(np.zeros(1, np.int32))
keep_positive[2, 64](cuda.to_device(x), kept, count)
assert sorted(kept[: count[0]].copy_to_host()) == sorted(x[x > 0])
