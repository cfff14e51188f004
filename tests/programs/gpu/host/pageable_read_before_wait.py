"""Reading a pageable result early gives the right numbers, but nothing promises that."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


stream = cuda.stream()
x = cuda.device_array(32)
fill[1, 32, stream](x, 1)
result = x.copy_to_host(stream=stream)  # expect: early-read warning
assert (result == 1).all()  # expect: early-read warning
