"""Broken: nothing stops the sixth thread, which has no shelf."""

import numpy as np
from numba import cuda

THREADS = 2
BLOCKS = 3


@cuda.jit
def add_delivery(stock, delivery, total):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    total[i] = stock[i] + delivery[i]


stock = cuda.to_device(np.array([4, 8, 15, 16, 23]))
delivery = cuda.to_device(np.array([1, 2, 3, 4, 5]))
total = cuda.to_device(np.array([0, 0, 0, 0, 0]))

add_delivery[BLOCKS, THREADS](stock, delivery, total)
print(total.copy_to_host().tolist())
