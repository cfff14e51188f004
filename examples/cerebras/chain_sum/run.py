"""Deals integers out to a row of PEs, and reads their sum from the last one."""

import argparse
import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", required=True, help="the output directory of cslc")
parser.add_argument("--values", type=json.loads, default=[2, 4, 6, 8, 10, 12])
args = parser.parse_args()

params = json.loads(Path(args.name, "out.json").read_text())["params"]
width, length = int(params["width"]), int(params["length"])
values = np.array(args.values, np.int32)
if values.shape != (length,):
    parser.error(f"the program needs {length} values")

COPY = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
runtime = SdkRuntime(args.name)
runtime.load()
runtime.run()

for column, share in enumerate(np.array_split(values, width)):
    if share.size:
        runtime.memcpy_h2d(runtime.get_id("values"), share, column, 0, 1, 1, share.size, **COPY)
runtime.launch("sum", nonblock=False)

total, partials, passed = np.zeros(1, np.int32), np.zeros(width, np.int32), np.zeros(width, np.int32)
runtime.memcpy_d2h(total, runtime.get_id("total"), width - 1, 0, 1, 1, 1, **COPY)
runtime.memcpy_d2h(partials, runtime.get_id("partial"), 0, 0, width, 1, 1, **COPY)
runtime.memcpy_d2h(passed, runtime.get_id("passed"), 0, 0, width, 1, 1, **COPY)
runtime.stop()

print(f"partials {partials.tolist()}, passed {passed.tolist()}, total {total[0]}")
if total[0] != values.sum():
    raise SystemExit(f"the total should be {values.sum()}")
