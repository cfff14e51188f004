"""Words start one byte into the buffer."""

import numpy as np
from numba import cuda


@cuda.jit
def unpack(packet, out):
    words = packet[1:33].view(np.int32)
    t = cuda.threadIdx.x
    out[t] = words[t]  # expect: misaligned


packet = np.arange(36, dtype=np.uint8)
out = cuda.device_array(8, np.int32)
unpack[1, 8](cuda.to_device(packet), out)
