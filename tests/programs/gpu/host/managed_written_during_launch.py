"""The host changes an input that a queued kernel reads."""

from numba import cuda


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]  # expect: race


x, y = cuda.managed_array(32), cuda.device_array(32)
x[:] = 1
double[1, 32](x, y)
x[7] = 2  # expect: race
cuda.synchronize()
