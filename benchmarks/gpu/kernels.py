"""The four benchmark kernels in `numba.cuda`. `kernels.cl` has the same in OpenCL.

Usage: kernels.py NAME SIZE. It prints the CPU seconds of one job: upload, launch and read-back, after a
small job that takes compilation out of the figure. It runs under drykernel and under Numba's simulator.
"""

import resource
import sys
import time

import numpy as np
from jobs import BINS, BLOCK, TILE, job
from numba import cuda, float32, int32

from drykernel import _native


@cuda.jit
def vector_add(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


@cuda.jit
def tiled_matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[y, x] = a[row, start + x]
        tile_b[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    c[row, column] = total


@cuda.jit
def tree_reduction(values, sums):
    partial = cuda.shared.array(BLOCK, float32)
    t = cuda.threadIdx.x
    partial[t] = values[cuda.grid(1)]
    cuda.syncthreads()
    step = BLOCK // 2
    while step > 0:
        if t < step:
            partial[t] += partial[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


@cuda.jit
def histogram(values, bins):
    counts = cuda.shared.array(BINS, int32)
    t = cuda.threadIdx.x
    counts[t] = 0
    cuda.syncthreads()
    cuda.atomic.add(counts, values[cuda.grid(1)], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, t, counts[t])


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def cpu_seconds(name, size):
    kernel = globals()[name]
    grid, block, inputs, expected = job(name, size)
    result = np.zeros_like(expected)
    start = time.process_time()
    arrays = [cuda.to_device(array) for array in (*inputs, result)]
    kernel[grid, block](*arrays)
    arrays[-1].copy_to_host(result)
    seconds = time.process_time() - start
    assert np.array_equal(result, expected)
    return seconds


if __name__ == "__main__":
    name, size = sys.argv[1], int(sys.argv[2])
    cpu_seconds(name, TILE if name == "tiled_matmul" else BLOCK)
    seconds = cpu_seconds(name, size)
    print(seconds, peak_bytes(), _native.peak_shadow_bytes())
