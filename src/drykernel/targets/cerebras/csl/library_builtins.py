"""The builtins through which the libraries reach the machine. Programs cannot call them."""

from __future__ import annotations

from collections.abc import Sequence

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.emitter import scalar_type
from drykernel.targets.cerebras.csl.errors import NotModelledError
from drykernel.targets.cerebras.csl.registry import Call, builtin
from drykernel.targets.cerebras.csl.values import Register, Value
from drykernel.targets.cerebras.image.bytecode import NONE, Math, Op, Scalar, System
from drykernel.targets.cerebras.image.program import Message
from drykernel.targets.cerebras.library import formats

_U16, _U32, _U64 = (types.integer(bits, False) for bits in (16, 32, 64))


@builtin("_unblock_cmd_stream", 0)
def _unblock_cmd_stream(call: Call) -> None:
    call.code.system(System.UNBLOCK_COMMANDS)


@builtin("_pe_x", 0)
def _pe_x(call: Call) -> Value:
    return Register(_U16, call.code.system(System.X))


@builtin("_pe_y", 0)
def _pe_y(call: Call) -> Value:
    return Register(_U16, call.code.system(System.Y))


@builtin("_timestamp", 0)
def _timestamp(call: Call) -> Value:
    return Register(_U64, call.code.system(System.TIMESTAMP))


@builtin("_seed_prng", 1)
def _seed_prng(call: Call) -> None:
    call.code.system(System.SEED_RANDOM, call.code.scalar(call.argument(0, _U32)))


@builtin("_unsupported", 1)
def _unsupported(call: Call) -> None:
    raise NotModelledError(f"{call.string(0)} is not modelled", call.span)


@builtin("_math", 2, 3)
def _math(call: Call) -> Value:
    """A function of `Math`, by its name, of one or two f32."""
    name = call.string(0)
    operands = [call.argument(index, types.F32) for index in range(1, len(call.args))]
    if call.comptime:
        import numpy as np

        with np.errstate(all="ignore"):
            exact = getattr(np, "power" if name == "pow" else name)(*(float(x.data) for x in operands))
            return Value(types.F32, float(np.float32(exact)))
    first, second, *_ = *map(call.code.scalar, operands), NONE
    return Register(
        types.F32, call.code.compute(Op.MATH, first, second, imm=Math[name.upper()], type=Scalar.F32)
    )


@builtin("_emit", 3)
def _emit(call: Call) -> None:
    """Hands the host a channel's name, a text and a tuple of scalars."""
    _send(call, call.string(0), call.string(1), call.parts(call.args[2]))


@builtin("_print", 2)
def _print(call: Call) -> None:
    """Hands the host a format string and the tuple of its arguments."""
    text = call.string(0)
    if not isinstance(call.args[1].type, types.StructType):
        raise call.error(f"the arguments of a format string are a tuple, not `{call.args[1].type}`")
    arguments = call.parts(call.args[1])
    specifiers = [found for found in formats.SPECIFIER.findall(text) if found != "{{"]
    if len(specifiers) != len(arguments):
        raise call.error(
            f"the format string takes {len(specifiers)} arguments, but is given {len(arguments)}"
        )
    for specifier, argument in zip(specifiers, arguments, strict=True):
        if specifier not in (*formats.INTEGER_SPECIFIERS, formats.FLOAT_SPECIFIER):
            raise call.error(
                f"unknown format specifier `{specifier}`; there are {{d}}, {{X}}, {{b}} and {{f}}"
            )
        wanted = types.FloatType if specifier == formats.FLOAT_SPECIFIER else types.IntType
        if not isinstance(argument.type, wanted):
            raise call.error(f"`{specifier}` cannot print a value of type `{argument.type}`")
    _send(call, "format", text, arguments)


def _send(call: Call, channel: str, text: str, arguments: Sequence[Value]) -> None:
    sized = [_sized(call, argument) for argument in arguments]
    message = call.unit.program.message(Message(text, channel, tuple(scalar_type(x.type) for x in sized)))
    call.code.emit(Op.EMIT, imm=message, args=[call.code.scalar(argument) for argument in sized])


def _sized(call: Call, value: Value) -> Value:
    if value.type is types.COMPTIME_INT:
        return call.coerce(value, types.integer(32, value.data < 0))
    if value.type is types.COMPTIME_FLOAT:
        return call.coerce(value, types.F32)
    if not types.is_scalar(value.type):
        raise call.error(f"a value of type `{value.type}` cannot be printed or traced")
    return value
