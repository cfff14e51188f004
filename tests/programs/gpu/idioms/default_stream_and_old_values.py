"""Atomics return the old value, here on the explicit default stream."""

import numpy as np
from numba import cuda


@cuda.jit
def take_tickets(counter, owners):
    owners[cuda.atomic.add(counter, 0, 1)] = cuda.grid(1)


stream = cuda.default_stream()
owners = cuda.device_array(32, np.int64, stream=stream)
take_tickets[2, 16, stream](cuda.to_device(np.zeros(1, np.int32), stream), owners)
result = owners.copy_to_host()
stream.synchronize()
assert sorted(result) == list(range(32))
