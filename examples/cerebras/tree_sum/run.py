"""Gives each PE of a row a vector, and reads their sum from the first."""

import argparse
import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", required=True, help="the output directory of cslc")
args = parser.parse_args()

params = json.loads(Path(args.name, "out.json").read_text())["params"]
width, length = int(params["width"]), int(params["length"])
values = np.arange(width * length, dtype=np.float32)

COPY = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
runtime = SdkRuntime(args.name)
runtime.load()
runtime.run()

runtime.memcpy_h2d(runtime.get_id("values"), values, 0, 0, width, 1, length, **COPY)
runtime.launch("sum", nonblock=False)
total = np.zeros(length, np.float32)
runtime.memcpy_d2h(total, runtime.get_id("values"), 0, 0, 1, 1, length, **COPY)
runtime.stop()

print(f"total {total.tolist()}")
expected = values.reshape(width, length).sum(axis=0)
if not np.array_equal(total, expected):
    raise SystemExit(f"the total should be {expected.tolist()}")
