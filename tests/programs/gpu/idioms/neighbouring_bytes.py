"""Bytes of one word, and fields of one record, belong to different threads."""

import numpy as np
from numba import cuda, uint8

pair = np.dtype([("tag", np.uint8), ("value", np.float64)], align=True)


@cuda.jit
def fill(text, pairs, copies):
    tile = cuda.shared.array(16, uint8)
    t = cuda.threadIdx.x
    tile[t] = t
    if t % 2:
        pairs[t // 2].tag = t
    else:
        pairs[t // 2].value = t
    cuda.syncthreads()
    text[t] = tile[15 - t]
    if t < 8:
        copies[t] = pairs[7 - t]


text, pairs, copies = cuda.device_array(16, np.uint8), cuda.device_array(8, pair), cuda.device_array(8, pair)
fill[1, 16](text, pairs, copies)
assert text.copy_to_host().tolist() == list(range(15, -1, -1))
assert copies.copy_to_host()["value"].tolist() == list(range(14, -1, -2))
