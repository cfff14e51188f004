"""Double buffering: the host works on one half of a pinned array while the other is in flight."""

from numba import cuda


@cuda.jit
def double(source, out):
    i = cuda.grid(1)
    out[i] = 2 * source[i]


streams = cuda.stream(), cuda.stream()
staging, results = cuda.pinned_array((2, 32)), cuda.pinned_array((4, 32))
x, y = cuda.device_array((2, 32)), cuda.device_array((2, 32))
for chunk in range(4):
    half = chunk % 2
    stream = streams[half]
    stream.synchronize()
    staging[half] = chunk
    x[half].copy_to_device(staging[half], stream=stream)
    double[1, 32, stream](x[half], y[half])
    y[half].copy_to_host(results[chunk], stream=stream)
assert results[1, 0] == 2
cuda.synchronize()
assert results.sum() == 12 * 32
