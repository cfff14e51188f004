"""A ufunc computes an output array from an input that nothing wrote."""

import numpy as np
from numba import cuda


@cuda.jit
def sines(angles, out):
    np.sin(angles, out)  # expect: uninitialized-read


sines[1, 1](cuda.device_array(4), np.zeros(4))
