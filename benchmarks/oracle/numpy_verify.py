"""The usual script that checks outputs, trusting the goldens: numpy_verify.py DIR RANKS"""

import sys

import numpy as np

folder, ranks = sys.argv[1], int(sys.argv[2])
for rank in range(ranks):
    actual = np.fromfile(f"{folder}/rank{rank}_output.bin", np.float16)
    expected = np.fromfile(f"{folder}/rank{rank}_golden.bin", np.float16)
    np.testing.assert_allclose(actual, expected, atol=1.0, rtol=0.01)
