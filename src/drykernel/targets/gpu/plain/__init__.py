"""Kernels for learners: ordinary functions `kernel(block, thread)` over ordinary lists and NumPy arrays."""

from drykernel.targets.gpu.plain.launcher import launch

__all__ = ["launch"]
