"""`one_kernel.py FILE WORD...` runs a data-movement kernel on one core."""

import sys

import ttnn

device = ttnn.open_device(device_id=0)
tensor = ttnn.zeros([32, 32], device=device)
core = ttnn.CoreCoord(0, 0)
kernel = ttnn.KernelDescriptor(
    kernel_source=sys.argv[1],
    core_ranges=ttnn.CoreRangeSet([ttnn.CoreRange(core, core)]),
    runtime_args=[(core, [int(word) for word in sys.argv[2:]])],
    config=ttnn.ReaderConfigDescriptor(),
)
ttnn.generic_op([tensor, tensor], ttnn.ProgramDescriptor(kernels=[kernel]))
ttnn.close_device(device)
