"""A launch returns at once, so the host reads managed memory too early."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value  # expect: early-read


x = cuda.managed_array(32)
fill[1, 32](x, 1)
first = x[0]  # expect: early-read
