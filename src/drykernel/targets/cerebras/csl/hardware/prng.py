"""Pseudo-random numbers. The model has one generator per PE, whose sequence is not the hardware's."""

from __future__ import annotations

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.registry import Call, builtin
from drykernel.targets.cerebras.csl.values import Register, Value
from drykernel.targets.cerebras.image.bytecode import System


@builtin("random16", 0)
def random16(call: Call) -> Value:
    return Register(types.U16, call.code.system(System.RANDOM16))
