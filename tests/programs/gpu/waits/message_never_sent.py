"""The receiver waits for a value that the sender does not store."""

import numpy as np
from numba import cuda


@cuda.jit
def pass_on(flag, box, out):
    t = cuda.threadIdx.x
    if t == 32:
        box[0] = 42
        cuda.threadfence_block()
        cuda.atomic.exch(flag, 0, 2)
    elif t == 0:
        while cuda.atomic.add(flag, 0, 0) != 1:  # expect: deadlock
            pass
        cuda.threadfence_block()
        out[0] = box[0]


out = cuda.device_array(1)
pass_on[1, 64](cuda.to_device(np.zeros(1, np.int32)), cuda.device_array(1), out)
assert out.copy_to_host()[0] == 42  # expect: deadlock
