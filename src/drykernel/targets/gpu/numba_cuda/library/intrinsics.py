"""`cuda.popc` and the other functions that are one instruction on a device."""

from __future__ import annotations

from numba.core import types

from drykernel.targets.gpu.numba_cuda.library import emit
from drykernel.targets.gpu.numba_cuda.library.floats import REALS
from drykernel.targets.gpu.numba_cuda.library.rules import case, define

_INTEGERS = (*sorted(types.signed_domain), *sorted(types.unsigned_domain))


def register() -> None:
    define("popc", *(case(each, [each], emit.intrinsic("ctpop")) for each in _INTEGERS))
    define("clz", *(case(each, [each], emit.leading_zeros) for each in _INTEGERS))
    define("ffs", *(case(types.uint32, [each], emit.first_set) for each in _INTEGERS))
    define(
        "brev", *(case(each, [each], emit.intrinsic("bitreverse")) for each in (types.uint32, types.uint64))
    )
    define("fma", *(case(real, [real] * 3, emit.fma) for real in REALS))
    define("cbrt", *(case(real, [real], emit.libm("cbrt")) for real in REALS))
