"""The errors that the CUDA driver returns, under the names by which Python programs catch them."""

from __future__ import annotations

from enum import IntEnum

from drykernel.core.findings import Recoverable


class Status(IntEnum):
    """`CUresult` values. The runtime API's `cudaError` has the same numbers."""

    CUDA_SUCCESS = 0
    CUDA_ERROR_INVALID_VALUE = 1
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_INVALID_HANDLE = 400
    CUDA_ERROR_NOT_READY = 600
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712
    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE = 720
    CUDA_ERROR_NOT_PERMITTED = 800


class CudaDriverError(Recoverable):
    pass


class CudaAPIError(CudaDriverError):
    def __init__(self, code: int, msg: str) -> None:
        super().__init__(code, msg)
        self.code = code
        self.msg = msg

    def __str__(self) -> str:
        return f"[{int(self.code)}] {self.msg}"


def failure(call: str, status: Status, reason: str) -> CudaAPIError:
    return CudaAPIError(status, f"Call to {call} results in {status.name}: {reason}")
