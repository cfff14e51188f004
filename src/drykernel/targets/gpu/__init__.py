"""A CUDA GPU of compute capability 7.5 or later."""
