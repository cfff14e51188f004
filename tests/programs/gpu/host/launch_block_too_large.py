"""One block cannot hold a thread for each of 2048 elements."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


x = cuda.device_array(2048)
fill[1, 2048](x, 1)  # expect: invalid-launch
