"""How a program teaches the compiler new types and functions: `numba.cuda.extending` and its relatives."""
