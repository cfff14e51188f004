"""The guard joins its conditions with `and`, so tiles are loaded past the edge."""

import numpy as np
from numba import cuda, float32

TILE = 4


@cuda.jit
def matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    col, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    n = len(c)
    if row >= n and col >= n:
        return
    total = float32(0)
    for start in range(0, n, TILE):
        tile_a[ty, tx] = a[row, start + tx]  # expect: out-of-bounds
        tile_b[ty, tx] = b[start + ty, col]  # expect: out-of-bounds
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    if row < n and col < n:
        c[row, col] = total


a = np.arange(36, dtype=np.float32).reshape(6, 6)
c = cuda.device_array_like(a)
matmul[(2, 2), (TILE, TILE)](cuda.to_device(a), cuda.to_device(a + 1), c)
c.copy_to_host()
