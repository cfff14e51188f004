"""`numba.cuda.fp16`. Functions have their C names, and the common ones also a name without underscores."""

from __future__ import annotations

from numba.core import types

from drykernel.core.errors import UnsupportedError
from drykernel.core.session import current_session
from drykernel.targets.gpu.numba_cuda.library import halves
from drykernel.targets.gpu.numba_cuda.library.rules import Case, Context, Type, add_rule, define
from drykernel.targets.gpu.numba_cuda.library.stubs import function


def _refuse_atomic_add(typing: Context, args: tuple[Type, ...]) -> Case:
    raise current_session().refuse(UnsupportedError("cuda.fp16.atomicAdd is not modelled"))


def _public_names() -> dict[str, object]:
    names: dict[str, object] = {"__half": types.float16, "atomicAdd": function("fp16.atomicAdd")}
    add_rule(names["atomicAdd"], _refuse_atomic_add)
    for name, chosen in halves.functions(types.float16).items():
        names[name] = names[f"__{name}"] = define(f"fp16.{name}", chosen)
    for name, chosen in halves.conversions(types.float16, "half").items():
        names[f"__{name}"] = define(f"fp16.__{name}", chosen)
    return names


_NAMES = _public_names()
globals().update(_NAMES)
__all__ = sorted(_NAMES)
