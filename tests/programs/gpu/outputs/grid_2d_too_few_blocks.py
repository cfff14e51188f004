"""The grid is one block short on one axis."""

from numba import cuda


@cuda.jit
def table(out):
    row, col = cuda.grid(2)
    if row < out.shape[0] and col < out.shape[1]:
        out[row, col] = row * col


out = cuda.device_array((10, 8))
table[(2, 2), (4, 4)](out)  # expect: unwritten-output warning
out.copy_to_host()
