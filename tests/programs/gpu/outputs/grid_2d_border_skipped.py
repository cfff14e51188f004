"""The border is read back, but only the inside is written."""

from numba import cuda


@cuda.jit
def table(out):
    row, col = cuda.grid(2)
    if 0 < row < out.shape[0] - 1 and 0 < col < out.shape[1] - 1:
        out[row, col] = row * col


out = cuda.device_array((10, 8))
table[(3, 3), (4, 4)](out)
out.copy_to_host()  # expect: unwritten-output warning
