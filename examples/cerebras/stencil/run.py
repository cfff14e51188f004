"""Deals a grid out to the PEs, relaxes it there, and compares the result with NumPy's."""

import argparse
import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", required=True, help="the output directory of cslc")
parser.add_argument("--steps", type=int, default=10)
args = parser.parse_args()

params = json.loads(Path(args.name, "out.json").read_text())["params"]
width, height, n = (int(params[name]) for name in ("width", "height", "n"))
grid = np.random.default_rng(0).random((height * n, width * n), np.float32)
tiles = grid.reshape(height, n, width, n).swapaxes(1, 2).flatten()

COPY = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
runtime = SdkRuntime(args.name)
runtime.load()
runtime.run()
runtime.memcpy_h2d(runtime.get_id("tile"), tiles, 0, 0, width, height, n * n, **COPY)
runtime.launch("relax", np.uint16(args.steps), nonblock=False)
runtime.memcpy_d2h(tiles, runtime.get_id("tile"), 0, 0, width, height, n * n, **COPY)
runtime.stop()

for _ in range(args.steps):
    padded = np.pad(grid, 1)
    grid = (grid + padded[1:-1, :-2] + padded[1:-1, 2:] + padded[:-2, 1:-1] + padded[2:, 1:-1]) * np.float32(
        0.2
    )
if not np.array_equal(tiles.reshape(height, width, n, n).swapaxes(1, 2).reshape(grid.shape), grid):
    raise SystemExit("the result differs from NumPy's")
print(f"{args.steps} steps on {width}x{height} PEs match NumPy")
