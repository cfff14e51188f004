"""`numba.cuda.bf16`. Conversions go by their C names (`bfloat162int_rn`) and by NumPy's type names."""

from __future__ import annotations

import re

from drykernel.targets.gpu.numba_cuda.library import halves
from drykernel.targets.gpu.numba_cuda.library.rules import define
from drykernel.targets.gpu.numba_cuda.library.types import bfloat16

_NUMPY_NAMES = {
    **{name: str(integer) for name, integer in halves.C_INTEGERS.items()},
    **{"char": "int8", "uchar": "uint8", "float": "float32", "double": "float64", "bfloat16": "bfloat16"},
}
_CONVERSION = re.compile(r"(bfloat16|[a-z]+)(2|_as_)(bfloat16|[a-z]+)")


def _respelled(conversion: re.Match[str]) -> str:
    source, link, target = conversion.groups()
    return _NUMPY_NAMES[source] + ("_to_" if link == "2" else link) + _NUMPY_NAMES[target]


def _public_names() -> dict[str, object]:
    names: dict[str, object] = {"bfloat16": bfloat16}
    for name, chosen in halves.functions(bfloat16).items():
        names[name] = define(f"bf16.{name}", chosen)
    for name, chosen in halves.conversions(bfloat16, "bfloat16").items():
        names[name] = names[_CONVERSION.sub(_respelled, name)] = define(f"bf16.{name}", chosen)
    return names


_NAMES = _public_names()
globals().update(_NAMES)
__all__ = sorted(_NAMES)
