"""Bytes are viewed as words from a multiple of four."""

import numpy as np
from numba import cuda


@cuda.jit
def unpack(packet, out):
    words = packet[4:36].view(np.int32)
    t = cuda.threadIdx.x
    out[t] = words[t]


packet = np.arange(36, dtype=np.uint8)
out = cuda.device_array(8, np.int32)
unpack[1, 8](cuda.to_device(packet), out)
assert (out.copy_to_host() == packet[4:].view(np.int32)).all()
