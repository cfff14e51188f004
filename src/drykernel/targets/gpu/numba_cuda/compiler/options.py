"""The options of `cuda.jit`, checked as numba-cuda checks them.

Only `device`, `debug`, `fastmath`, `inline`, `launch_bounds` and `extensions` change what a kernel does. The
rest tune or describe a device's code, and every kernel is cached whatever `cache` says.
"""

from __future__ import annotations

import warnings
from typing import Any

from numba.core import errors

from drykernel.targets.gpu.numba_cuda.host.settings import refuse, setting

_DEFAULTS: dict[str, Any] = {
    "device": False,
    "inline": "never",
    "forceinline": False,
    "link": (),
    "debug": None,
    "opt": None,
    "lineinfo": False,
    "cache": False,
    "launch_bounds": None,
    "lto": None,
    "shared_memory_carveout": None,
    "fastmath": False,
    "max_registers": None,
    "extensions": (),
}
_CARVEOUTS = ["default", "maxl1", "maxshared"]


def checked_options(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("boundscheck"):
        raise NotImplementedError("bounds checking is not supported for CUDA")
    for name in ("argtypes", "restype", "bind"):
        if given.get(name) is not None:
            raise errors.DeprecationError(
                f"Deprecated keyword argument `{name}`. "
                "Signatures should be passed as the first positional argument."
            )
    options = {**_DEFAULTS, **given}
    if options["link"]:
        raise refuse("linking other code with `cuda.jit(link=...)`")
    _check_carveout(options["shared_memory_carveout"])
    if isinstance(options["inline"], bool):
        options["inline"] = "always" if options["inline"] else "never"
    if options["inline"] not in ("always", "never") and not callable(options["inline"]):
        raise ValueError(f"inline must be 'always', 'never' or a cost model, not {options['inline']!r}")
    if options["debug"] is None:
        options["debug"] = bool(setting("CUDA_DEBUGINFO_DEFAULT", 0))
    if options["opt"] is None:
        options["opt"] = setting("OPT", 3) != 0
    if options["debug"] and options["opt"]:
        _warn("debug=True with opt=True is not supported by CUDA: set debug=False or opt=False")
    if options["debug"] and options["lineinfo"]:
        _warn("debug and lineinfo are mutually exclusive: debug includes the line information")
    options["extensions"] = list(options["extensions"] or ())
    return options


def check_kernel_options(options: dict[str, Any]) -> None:
    """What numba-cuda rejects only once it compiles a function as a kernel."""
    if options.get("device"):
        raise RuntimeError("Cannot compile a device function as a kernel")
    for name in options.keys() - _DEFAULTS.keys():
        raise TypeError(f"cuda.jit() got an unexpected keyword argument {name!r}")
    bounds = options.get("launch_bounds")
    if isinstance(bounds, tuple) and len(bounds) > 3:
        raise ValueError(f"Got {len(bounds)} launch bounds: {bounds}. A maximum of three are supported")


def _check_carveout(carveout: object) -> None:
    if isinstance(carveout, str):
        if carveout.lower() not in _CARVEOUTS:
            raise ValueError(f"Invalid carveout value: {carveout}. Must be -1 to 100 or one of {_CARVEOUTS}")
    elif isinstance(carveout, int):
        if not -1 <= carveout <= 100:
            raise ValueError("Carveout must be between -1 and 100")
    elif carveout is not None:
        raise TypeError(f"shared_memory_carveout must be str or int, got {type(carveout).__name__}")


def _warn(message: str) -> None:
    warnings.warn(errors.NumbaInvalidConfigWarning(message), stacklevel=4)
