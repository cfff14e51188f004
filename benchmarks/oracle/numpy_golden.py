"""The usual script that writes all-reduce data: numpy_golden.py DIR RANKS ROWS COLUMNS"""

import os
import sys

import numpy as np

folder, (ranks, rows, columns) = sys.argv[1], map(int, sys.argv[2:])
os.makedirs(folder, exist_ok=True)
np.random.seed(42)
total = np.zeros((rows, columns), np.float16)
for rank in range(ranks):
    values = np.random.randn(rows, columns).astype(np.float16)
    values.tofile(f"{folder}/rank{rank}_input.bin")
    total += values
for rank in range(ranks):
    total.tofile(f"{folder}/rank{rank}_golden.bin")
