"""Polling ends and sees the result, but it is not a wait."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value  # expect: early-read warning


done = cuda.mapped_array(1)
done[0] = 0
fill[1, 1](done, 1)
while done[0] == 0:  # expect: early-read warning
    pass
