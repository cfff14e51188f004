"""The guard mixes up the axes, so a column index spills into the next row."""

from numba import cuda


@cuda.jit
def table(out):
    row, col = cuda.grid(2)
    if row < out.shape[1] and col < out.shape[0]:
        out[row, col] = row * col  # expect: out-of-bounds


out = cuda.device_array((10, 8))
table[(3, 3), (4, 4)](out)
out.copy_to_host()
