"""Results are fetched before the context is closed, and a new one starts on demand."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


x = cuda.device_array(32)
fill[1, 32](x, 1)
result = x.copy_to_host()
cuda.close()
assert (cuda.to_device(result).copy_to_host() == 1).all()
