"""Adds ten tiles on three cores (4, 3 and 3) with `ttnn.generic_op`. Run it from this folder:

drykernel run add_tiles.py
drykernel run add_tiles.py -- no_read_barrier      one of TWINS, each with a single fault
"""

import sys

import numpy as np
import ttnn

import drykernel

TWINS = ("one_too_few", "one_too_many", "compute_waits", "overlap", "swapped", "no_read_barrier", "nan")
TILES, TILE_BYTES = 10, 2048

twin = sys.argv[1] if len(sys.argv) > 1 else None
if twin is not None and twin not in TWINS:
    sys.exit(f"choose a twin from {', '.join(TWINS)}")

# Whole numbers below 256 are exact in bfloat16.
a_values = (np.arange(TILES * 1024) % 199).astype(np.float32).reshape(TILES * 32, 32)
b_values = np.full_like(a_values, 10)
expected = a_values + b_values
if twin == "nan":
    b_values[100, 7] = np.nan

device = ttnn.open_device(device_id=0)
a = ttnn.to_device(ttnn.Tensor(a_values, ttnn.bfloat16).to(ttnn.TILE_LAYOUT), device)
b = ttnn.to_device(ttnn.Tensor(b_values, ttnn.bfloat16).to(ttnn.TILE_LAYOUT), device)
total = ttnn.allocate_tensor_on_device(
    a.shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, device, ttnn.DRAM_MEMORY_CONFIG
)

# For each core: its first tile, and how many it takes.
shares = [(0, 4), (4, 3), (7, 3)]
if twin == "one_too_few":
    shares[2] = (7, 2)
elif twin == "one_too_many":
    shares[2] = (7, 4)
elif twin == "overlap":
    shares[0] = (0, 5)

reader_args, compute_args, writer_args = ttnn.RuntimeArgs(), ttnn.RuntimeArgs(), ttnn.RuntimeArgs()
for y, (first, count) in enumerate(shares):
    reader_args[0][y] = [a.buffer_address(), b.buffer_address(), first, count]
    compute_args[0][y] = [count + 1 if twin == "compute_waits" and y == 2 else count]
    writer_args[0][y] = [total.buffer_address(), first, count]

cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 2))])
kernels = [
    ttnn.KernelDescriptor(
        kernel_source="kernels/reader_no_barrier.cpp" if twin == "no_read_barrier" else "kernels/reader.cpp",
        core_ranges=cores,
        compile_time_args=[
            word for t in (a, b) for word in ttnn.TensorAccessorArgs(t).get_compile_time_args()
        ],
        runtime_args=reader_args,
        config=ttnn.ReaderConfigDescriptor(),
    ),
    ttnn.KernelDescriptor(
        kernel_source="kernels/add.cpp",
        core_ranges=cores,
        runtime_args=compute_args,
        config=ttnn.ComputeConfigDescriptor(),
    ),
    ttnn.KernelDescriptor(
        kernel_source="kernels/writer_reversed.cpp" if twin == "swapped" else "kernels/writer.cpp",
        core_ranges=cores,
        compile_time_args=ttnn.TensorAccessorArgs(total).get_compile_time_args(),
        runtime_args=writer_args,
        config=ttnn.WriterConfigDescriptor(),
    ),
]
buffers = [
    ttnn.CBDescriptor(2 * TILE_BYTES, cores, [ttnn.CBFormatDescriptor(index, ttnn.bfloat16, TILE_BYTES)])
    for index in (0, 1, 16)
]

drykernel.expect("total", expected, once=True)
ttnn.generic_op([a, b, total], ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=buffers))
result = ttnn.from_device(total).to_numpy().astype(np.float64)
print(f"sum of the result: {result.sum():.0f}, expected: {expected.sum():.0f}")
ttnn.close_device(device)
