"""The host half of `numba.cuda`: arrays, streams, events, devices and kernel arguments."""
