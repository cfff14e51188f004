"""`numba.cuda.config` is Numba's own module, with the settings that numba-cuda adds to it."""

from __future__ import annotations

import os

from numba.core import config

__all__ = ["config"]

for _name in ("CUDA_ENABLE_NRT", "CUDA_NRT_STATS"):
    vars(config).setdefault(_name, os.environ.get(f"NUMBA_{_name}", "0").lower() not in ("", "0", "false"))
