"""An event, the default stream and a successful query each order two streams."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]


first, second = cuda.stream(), cuda.stream()
x, y = cuda.device_array(32), cuda.device_array(32)
ready = cuda.event()
fill[1, 32, first](x, 1)
ready.record(first)
ready.wait(second)
double[1, 32, second](x, y)
assert (y.copy_to_host() == 2).all()

fill[1, 32, first](x, 2)
double[1, 32](x, y)
double[1, 32, second](y, x)
ready.record(second)
while not ready.query():
    pass
double[1, 32, first](x, y)
assert (y.copy_to_host() == 16).all()
