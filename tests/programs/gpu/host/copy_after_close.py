"""Closing the context frees its arrays."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


x = cuda.device_array(32)
fill[1, 32](x, 1)
cuda.close()  # expect: use-after-free
x.copy_to_host()  # expect: use-after-free
