"""An event that was never recorded has no time."""

from numba import cuda

start, end = cuda.event(), cuda.event()
start.record()
end.synchronize()
start.elapsed_time(end)  # expect: misuse
