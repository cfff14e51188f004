"""A plain flag is a race, and a compiler may read it only once."""

import numpy as np
from numba import cuda


@cuda.jit
def pass_on(flag, box, out):
    t = cuda.threadIdx.x
    if t == 32:
        box[0] = 42  # expect: race
        cuda.threadfence_block()
        flag[0] = 1  # expect: race
    elif t == 0:
        while flag[0] != 1:  # expect: race
            pass
        cuda.threadfence_block()
        out[0] = box[0]  # expect: race


out = cuda.device_array(1)
pass_on[1, 64](cuda.to_device(np.zeros(1, np.int32)), cuda.device_array(1), out)
assert out.copy_to_host()[0] == 42
