"""A tile's padding column is never written, and never read."""

import numpy as np
from numba import cuda, float64


@cuda.jit
def transpose(a, out):
    tile = cuda.shared.array((4, 5), float64)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 4, cuda.blockIdx.y * 4
    if top + ty < a.shape[0] and left + tx < a.shape[1]:
        tile[ty, tx] = a[top + ty, left + tx]
    cuda.syncthreads()
    if left + ty < a.shape[1] and top + tx < a.shape[0]:
        out[left + ty, top + tx] = tile[tx, ty]


a = np.arange(60.0).reshape(6, 10)
out = cuda.device_array((10, 6))
transpose[(3, 2), (4, 4)](cuda.to_device(a), out)
assert (out.copy_to_host() == a.T).all()
