"""Compiles `numba.cuda` kernels to machine code that calls the hooks of `native/gpu/abi.hpp`.

`docs/gpu-compiler.md` gives the overview. Importing this package loads none of Numba's contexts.
"""
