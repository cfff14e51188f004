"""A tiled product whose size is no multiple of the tile."""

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
    total = float32(0)
    for start in range(0, n, TILE):
        tile_a[ty, tx] = a[row, start + tx] if row < n and start + tx < n else 0
        tile_b[ty, tx] = b[start + ty, col] if col < n and start + ty < n else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    if row < n and col < n:
        c[row, col] = total


a = np.arange(36, dtype=np.float32).reshape(6, 6)
c = cuda.device_array_like(a)
matmul[(2, 2), (TILE, TILE)](cuda.to_device(a), cuda.to_device(a + 1), c)
assert (c.copy_to_host() == a @ (a + 1)).all()
