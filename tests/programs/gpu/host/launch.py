"""The largest block, and the most dynamic shared memory."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


x = cuda.device_array(2048)
fill[2, 1024, 0, 48 * 1024](x, 1)
assert x.copy_to_host().sum() == 2048
