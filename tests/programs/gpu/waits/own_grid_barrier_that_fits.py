"""A home-made grid barrier works only while all blocks happen to be resident."""

import numpy as np
from numba import cuda


@cuda.jit
def meet(arrived):
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(arrived, 0, 1)
        while cuda.atomic.add(arrived, 0, 0) < cuda.gridDim.x:  # expect: deadlock warning
            pass
    cuda.syncthreads()


arrived = cuda.to_device(np.zeros(1, np.int32))
meet[4, 32](arrived)
assert arrived.copy_to_host()[0] == 4
