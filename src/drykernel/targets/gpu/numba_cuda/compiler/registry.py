"""Our Numba target, and where typing and lowering for it are registered."""

from __future__ import annotations

from numba.core import imputils, target_extension
from numba.core.typing import templates

TARGET = "drykernel"


class CheckedGpu(target_extension.CUDA, target_extension.CPU):
    """Takes overloads written for "cuda" first, and then those written for the CPU."""


target_extension.target_registry[TARGET] = CheckedGpu

typing_registry = templates.Registry()
lowering_registry = imputils.Registry(TARGET)

# What the program registers through `numba.cuda.cudadecl` and `numba.cuda.cudaimpl`.
program_typing = templates.Registry()
program_lowering = imputils.Registry("cudaimpl")
