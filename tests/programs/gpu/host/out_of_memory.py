"""An allocation does not fit beside the others, and the program does not handle that."""

import numpy as np
from numba import cuda

tiles = [cuda.device_array(1000) for _ in range(3)]
table = cuda.device_array(40 * 1024**3, np.uint8)  # expect: capacity
