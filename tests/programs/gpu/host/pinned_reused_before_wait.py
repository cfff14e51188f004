"""The host refills a staging buffer that an upload has yet to read."""

from numba import cuda

stream = cuda.stream()
x = cuda.device_array(32)
staging = cuda.pinned_array(32)
staging[:] = 1
x.copy_to_device(staging, stream=stream)  # expect: race
staging[:] = 2  # expect: race
stream.synchronize()
