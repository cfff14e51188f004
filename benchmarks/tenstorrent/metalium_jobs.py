"""`metalium_jobs.py add|matmul SIDE GRID`: one job in Metalium, a tile at a time, on GRID x GRID cores.

It prints the CPU seconds from the launch to the result, and the peak memory in KiB.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import ttnn

HERE = Path(__file__).resolve().parent
SHARED = HERE.parent.parent / "examples" / "tenstorrent" / "kernels"
KERNELS = {
    "add": (SHARED / "reader.cpp", SHARED / "add.cpp"),
    "matmul": (HERE / "kernels" / "matmul_reader.cpp", HERE / "kernels" / "matmul.cpp"),
}

job, side, grid = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
inputs = np.random.default_rng(0).integers(-1, 2, (2, side, side)).astype(np.float32)
device = ttnn.open_device(device_id=0)
a, b = (ttnn.Tensor(values, ttnn.bfloat16, device, ttnn.TILE_LAYOUT) for values in inputs)
out = ttnn.empty_like(a)

across = side // 32
_, cores, busier, _, more, fewer = ttnn.split_work_to_cores(ttnn.CoreCoord(grid, grid), across * across)
reader_args, compute_args, writer_args, first = [], [], [], 0
for core in ttnn.corerange_to_cores(cores):
    count = more if busier.contains(core) else fewer
    reader_args.append((core, [a.buffer_address(), b.buffer_address(), first, count, across]))
    compute_args.append((core, [count, across]))
    writer_args.append((core, [out.buffer_address(), first, count]))
    first += count


def kernel(source, tensors, runtime_args, config):
    words = [word for tensor in tensors for word in ttnn.TensorAccessorArgs(tensor).get_compile_time_args()]
    return ttnn.KernelDescriptor(
        str(source), core_ranges=cores, compile_time_args=words, runtime_args=runtime_args, config=config
    )


program = ttnn.ProgramDescriptor(
    kernels=[
        kernel(KERNELS[job][0], [a, b], reader_args, ttnn.ReaderConfigDescriptor()),
        kernel(KERNELS[job][1], [], compute_args, ttnn.ComputeConfigDescriptor()),
        kernel(SHARED / "writer.cpp", [out], writer_args, ttnn.WriterConfigDescriptor()),
    ],
    cbs=[
        ttnn.CBDescriptor(4096, cores, [ttnn.CBFormatDescriptor(i, ttnn.bfloat16, 2048)]) for i in (0, 1, 16)
    ],
)
start = time.process_time()
result = ttnn.generic_op([a, b, out], program).to_numpy()
seconds = time.process_time() - start
np.testing.assert_array_equal(result, inputs[0] + inputs[1] if job == "add" else inputs[0] @ inputs[1])
ttnn.close_device(device)
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
