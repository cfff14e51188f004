"""Exception classes that programs import from `numba.cuda` in order to catch them."""

from __future__ import annotations


class CudaSupportError(ImportError):
    """There is no usable driver or device."""


class CudaRuntimeError(Exception):
    """A call of the CUDA runtime has failed."""


class LinkerError(RuntimeError):
    """Device code cannot be linked."""


class NvvmError(Exception):
    """The device compiler has failed."""


class NvrtcError(Exception):
    """The device compiler for C++ has failed."""


class KernelRuntimeError(RuntimeError):
    def __init__(self, msg: str, tid: object = None, ctaid: object = None) -> None:
        super().__init__(f"An exception was raised in thread={tid} block={ctaid}\n\t{msg}")
        self.msg, self.tid, self.ctaid = msg, tid, ctaid
