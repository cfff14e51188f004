"""The host reads a pinned array while the copy into it is only queued."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


stream = cuda.stream()
x = cuda.device_array(32)
result = cuda.pinned_array(32)
fill[1, 32, stream](x, 1)
x.copy_to_host(result, stream=stream)  # expect: early-read
print(result.sum())  # expect: early-read
stream.synchronize()
