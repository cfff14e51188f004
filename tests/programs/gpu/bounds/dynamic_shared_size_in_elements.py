"""The launch gives the size in elements, where bytes are meant."""

from numba import cuda, float64, int32


@cuda.jit
def weigh(out):
    values = cuda.shared.array(0, float64)
    counts = cuda.shared.array(0, int32)[32:]
    t = cuda.threadIdx.x
    values[t] = t / 2  # expect: out-of-bounds
    counts[t] = t  # expect: out-of-bounds
    cuda.syncthreads()
    out[t] = values[15 - t] * counts[15 - t]


out = cuda.device_array(16)
weigh[1, 16, 0, 16 + 16](out)
