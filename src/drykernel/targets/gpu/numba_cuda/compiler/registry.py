"""Our Numba target, and where typing and lowering for it are registered.

What is registered here is tried before Numba's own CPU definitions, which remain as the fallback.
"""

from __future__ import annotations

from collections.abc import Callable

from llvmlite import ir
from numba.core import imputils, target_extension
from numba.core.typing import templates

TARGET = "drykernel"


class CheckedGpu(target_extension.CUDA, target_extension.CPU):
    """Takes overloads written for "cuda" first, and then those written for the CPU."""


target_extension.target_registry[TARGET] = CheckedGpu

typing_registry = templates.Registry()
lowering_registry = imputils.Registry(TARGET)

module_passes: list[Callable[[ir.Module], None]] = []
"""Each may rewrite the LLVM module of a function that has just been lowered."""
