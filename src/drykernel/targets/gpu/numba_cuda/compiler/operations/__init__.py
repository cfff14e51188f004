"""The typing and lowering of the tokens in `intrinsics`, with the types that numba-cuda gives them."""

from drykernel.targets.gpu.numba_cuda.compiler.operations import (
    atomics,
    barriers,
    declarations,
    scalars,
    warps,
)
from drykernel.targets.gpu.numba_cuda.compiler.operations.position import dim3, read_register
from drykernel.targets.gpu.numba_cuda.compiler.operations.table import IMPLEMENTATIONS

__all__ = [
    "IMPLEMENTATIONS",
    "atomics",
    "barriers",
    "declarations",
    "dim3",
    "read_register",
    "scalars",
    "warps",
]
