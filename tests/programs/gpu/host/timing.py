"""Two recorded events, timed after the wait for the later one."""

from numba import cuda


@cuda.jit
def fill(out, value):
    out[cuda.grid(1)] = value


start, end = cuda.event(), cuda.event()
start.record()
fill[1, 32](cuda.device_array(32), 1)
end.record()
end.synchronize()
assert start.elapsed_time(end) > 0
