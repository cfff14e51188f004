"""Deals two matrices out in tiles, multiplies them on the wafer, and compares the product with NumPy's."""

import argparse
import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", required=True, help="the output directory of cslc")
args = parser.parse_args()

params = json.loads(Path(args.name, "out.json").read_text())["params"]
side, tile = int(params["side"]), int(params["tile"])
size = side * tile
# Small integers, whose sums are exact in any order.
A, B = np.random.default_rng(0).integers(-4, 5, (2, size, size)).astype(np.float32)


def tiled(matrix):
    return matrix.reshape(side, tile, side, tile).swapaxes(1, 2).ravel()


COPY = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
runtime = SdkRuntime(args.name)
runtime.load()
runtime.run()

for name, matrix in (("A", A), ("B", B)):
    runtime.memcpy_h2d(runtime.get_id(name), tiled(matrix), 0, 0, side, side, tile * tile, **COPY)
runtime.launch("multiply", nonblock=False)
C = np.zeros(size * size, np.float32)
runtime.memcpy_d2h(C, runtime.get_id("C"), 0, 0, side, side, tile * tile, **COPY)
runtime.stop()

if wrong := np.count_nonzero(tiled(A @ B) - C):
    raise SystemExit(f"{wrong} elements of C are wrong")
print(f"C of {size}x{size} is right")
