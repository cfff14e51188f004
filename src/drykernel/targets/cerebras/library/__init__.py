"""The `<...>` libraries of CSL, written from their documentation. `<a/b>` is the file `a/b.csl` here.

Only these files may call the builtins whose names begin with `@_`.
"""

import os

ROOT = os.path.dirname(os.path.abspath(__file__))

DOCUMENTED = (
    "collectives_2d",
    "complex",
    "control",
    "data_utils",
    "debug",
    "directions",
    "dsd_ops",
    "empty",
    "kernels",
    "layout",
    "malloc",
    "math",
    "memcpy",
    "message_passing",
    "random",
    "simprint",
    "string",
    "tile_config",
    "time",
    "timer",
    "types",
)
"""First components of the names that the SDK ships. One with no file here is not modelled."""
