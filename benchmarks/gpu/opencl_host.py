"""Runs one job of `kernels.cl`, as `kernels.py` does. Start it through `oclgrind`, which preloads OpenCL."""

import ctypes
import sys
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from jobs import BLOCK, TILE, job

_ALL_DEVICES = c_uint64(0xFFFFFFFF)
_READ_WRITE_COPIED = c_uint64(1 | 32)
_opencl = ctypes.CDLL(None)


def call(name, *arguments):
    status = getattr(_opencl, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def create(name, *arguments):
    function, status = getattr(_opencl, name), c_int()
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(status)))
    assert status.value == 0, f"{name} gave {status.value}"
    return handle


def cpu_seconds(context, queue, kernel, name, size):
    grid, block, inputs, expected = job(name, size)
    result = np.zeros_like(expected)
    start = time.process_time()
    for position, array in enumerate([*inputs, result]):
        data = c_void_p(array.ctypes.data)
        buffer = create("clCreateBuffer", context, _READ_WRITE_COPIED, c_size_t(array.nbytes), data)
        call("clSetKernelArg", kernel, position, c_size_t(8), byref(buffer))
    call("clSetKernelArg", kernel, len(inputs) + 1, c_size_t(4), byref(c_int(size)))
    extents = c_size_t * len(grid)
    items = extents(*np.multiply(grid, block))
    call("clEnqueueNDRangeKernel", queue, kernel, len(grid), None, items, extents(*block), 0, None, None)
    call("clEnqueueReadBuffer", queue, buffer, 1, c_size_t(0), c_size_t(result.nbytes), data, 0, None, None)
    seconds = time.process_time() - start
    assert np.array_equal(result, expected)
    return seconds


def main(name, size):
    platform, device = c_void_p(), c_void_p()
    call("clGetPlatformIDs", 1, byref(platform), None)
    call("clGetDeviceIDs", platform, _ALL_DEVICES, 1, byref(device), None)
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_uint64(0))
    source = c_char_p(Path(__file__).with_name("kernels.cl").read_bytes())
    program = create("clCreateProgramWithSource", context, 1, byref(source), None)
    call("clBuildProgram", program, 1, byref(device), b"", None, None)
    kernel = create("clCreateKernel", program, name.encode())
    cpu_seconds(context, queue, kernel, name, TILE if name == "tiled_matmul" else BLOCK)
    print(cpu_seconds(context, queue, kernel, name, size))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
