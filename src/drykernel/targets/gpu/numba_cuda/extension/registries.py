"""`numba.cuda.cudadecl` and `cudaimpl`: typing and lowering that only device code sees."""

from __future__ import annotations

from drykernel.targets.gpu.numba_cuda.compiler.registry import program_lowering, program_typing

TYPING: dict[str, object] = {
    "registry": program_typing,
    **{name: getattr(program_typing, name) for name in ("register", "register_attr", "register_global")},
}

_LOWERERS = "lower lower_cast lower_constant lower_getattr_generic lower_setattr lower_setattr_generic"
LOWERING: dict[str, object] = {
    "registry": program_lowering,
    "lower_attr": program_lowering.lower_getattr,
    **{name: getattr(program_lowering, name) for name in _LOWERERS.split()},
}
