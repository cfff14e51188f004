"""What plain kernels and interpreted `numba.cuda` kernels share: both run in CPython and call hooks."""
