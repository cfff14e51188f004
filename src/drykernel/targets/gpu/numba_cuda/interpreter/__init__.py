"""Runs a `numba.cuda` kernel in CPython, under its own file and lines, so that debuggers and coverage work.

Each operator, subscript, call and test of the kernel is rewritten into a call of a `places.Place`. Types come
from the compiler, and all but the plainest arithmetic is compiled on demand, so the numbers are the same.
"""

from drykernel.targets.gpu.numba_cuda.interpreter.body import python_body
from drykernel.targets.gpu.numba_cuda.interpreter.frozen import freeze

__all__ = ["freeze", "python_body"]
