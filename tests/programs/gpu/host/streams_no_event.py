"""A kernel reads what a kernel in another stream writes."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value  # expect: race


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]  # expect: race


first, second = cuda.stream(), cuda.stream()
x, y = cuda.device_array(32), cuda.device_array(32)
fill[1, 32, first](x, 1)
double[1, 32, second](x, y)
cuda.synchronize()
