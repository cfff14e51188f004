"""Two dynamic shared arrays are the same memory."""

from numba import cuda, float64, int32


@cuda.jit
def weigh(out):
    values = cuda.shared.array(0, float64)
    counts = cuda.shared.array(0, int32)
    t = cuda.threadIdx.x
    values[t] = t / 2  # expect: race
    counts[t] = t  # expect: race
    cuda.syncthreads()
    out[t] = values[15 - t] * counts[15 - t]


out = cuda.device_array(16)
weigh[1, 16, 0, 16 * 8 + 16 * 4](out)
