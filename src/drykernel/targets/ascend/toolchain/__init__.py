"""Compiles a program as the vendor's compiler does: a host pass, a vector pass and a cube pass."""
