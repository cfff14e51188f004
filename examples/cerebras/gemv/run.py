"""Computes y = A x + b on two PEs, twice in a row, and reads y from the right one."""

import argparse
import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", required=True, help="the output directory of cslc")
parser.add_argument("--A", type=json.loads, default=[[1, 2, 3, 4], [5, 6, 7, 8]])
parser.add_argument("--x", type=json.loads, default=[1, 0, 2, -1])
parser.add_argument("--b", type=json.loads, default=[1, -2])
args = parser.parse_args()

params = json.loads(Path(args.name, "out.json").read_text())["params"]
M, N = int(params["M"]), int(params["N"])
A, x, b = (np.array(values, np.float32) for values in (args.A, args.x, args.b))
if (A.shape, x.shape, b.shape) != ((M, N), (N,), (M,)):
    parser.error(f"the program needs A of {M}x{N}, x of {N} and b of {M} elements")

COPY = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
runtime = SdkRuntime(args.name)
runtime.load()
runtime.run()

# With A packed column after column, the first half of the array is the left PE's share.
runtime.memcpy_h2d(runtime.get_id("A"), A.ravel(order="F"), 0, 0, 2, 1, M * N // 2, **COPY)
runtime.memcpy_h2d(runtime.get_id("x"), x, 0, 0, 2, 1, N // 2, **COPY)
runtime.memcpy_h2d_rowbcast(runtime.get_id("b"), b, 0, 0, 2, 1, M, **COPY)

results = []
for _ in range(2):
    y, partials = np.zeros(M, np.float32), np.zeros(2 * M, np.float32)
    runtime.launch("multiply", nonblock=False)
    runtime.memcpy_d2h(y, runtime.get_id("y"), 1, 0, 1, 1, M, **COPY)
    runtime.memcpy_d2h(partials, runtime.get_id("partial"), 0, 0, 2, 1, M, **COPY)
    print(f"partials {partials.reshape(2, M).tolist()}, y {y.tolist()}")
    results.append(y)
runtime.stop()

if not np.allclose(results, A @ x + b):
    raise SystemExit(f"y should be {(A @ x + b).tolist()}")
