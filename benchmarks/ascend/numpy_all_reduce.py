"""The work of the all-reduce example in plain NumPy, unchecked: the same files and the same float16 sums."""

import sys
from pathlib import Path

import numpy as np

folder, ranks, columns = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
inputs = (np.fromfile(folder / f"rank{rank}_input.bin", np.float16) for rank in range(ranks))
total = next(inputs)
for addend in inputs:
    total += addend
for rank, own in enumerate(np.array_split(total.reshape(-1, columns), ranks)):
    own.tofile(folder / f"rank{rank}_reduce_scatter_output.bin")
    total.tofile(folder / f"rank{rank}_all_gather_output.bin")
    total.tofile(folder / f"rank{rank}_output.bin")
