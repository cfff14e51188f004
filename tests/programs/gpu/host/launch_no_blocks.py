"""Rounding the number of blocks down gives none."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


x = cuda.device_array(32)
fill[x.size // 64, 64](x, 1)  # expect: invalid-launch
