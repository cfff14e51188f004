"""A tiled matrix product: each block keeps one tile of each input in shared memory."""

import numpy as np
from numba import cuda, float32

TILE = 16


@cuda.jit
def matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    col, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    rows, depth = a.shape
    cols = b.shape[1]

    total = float32(0)
    for start in range(0, depth, TILE):
        # Threads past an edge load zeros. They may not return: the barriers need them.
        tile_a[ty, tx] = a[row, start + tx] if row < rows and start + tx < depth else 0
        tile_b[ty, tx] = b[start + ty, col] if col < cols and start + ty < depth else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    if row < rows and col < cols:
        c[row, col] = total


random = np.random.default_rng(0)
a = random.random((100, 70), np.float32)
b = random.random((70, 90), np.float32)
c = cuda.device_array((100, 90), np.float32)
grid = ((90 + TILE - 1) // TILE, (100 + TILE - 1) // TILE)
matmul[grid, (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)
print("matches NumPy:", np.allclose(c.copy_to_host(), a @ b, rtol=1e-4))
