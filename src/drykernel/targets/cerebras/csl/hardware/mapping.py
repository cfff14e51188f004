"""`@map`, compiled to a loop that calls the function for each element until the shortest DSD ends."""

from __future__ import annotations

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.emitter import scalar_type
from drykernel.targets.cerebras.csl.functions import call_function
from drykernel.targets.cerebras.csl.hardware import dsds
from drykernel.targets.cerebras.csl.hardware.fifos import FIFO
from drykernel.targets.cerebras.csl.hardware.operations import is_vector, vector_operand
from drykernel.targets.cerebras.csl.registry import MANY, Call, builtin
from drykernel.targets.cerebras.csl.values import Register, Value
from drykernel.targets.cerebras.image.bytecode import Op, Operand, Scalar


def _signature(call: Call) -> types.FunctionType:
    of = call.args[0].type
    of = of.target if isinstance(of, types.PointerType) else of
    if not isinstance(of, types.FunctionType) or of.is_task:
        raise call.mismatch(0, "a function")
    given, inputs = len(call.args) - 1, len(of.parameters)
    # A generic function's result is known only once it is called.
    outputs = (0, 1) if of.result is types.ANYTYPE else (0,) if of.result is types.VOID else (1,)
    if given - inputs not in outputs:
        output = "and an output" if outputs == (1,) else "and no output"
        raise call.error(f"`@map` of a `{of}` takes {inputs} inputs {output}, not {given} arguments")
    return of


def _vectors(call: Call, num_inputs: int) -> dict[int, tuple[Operand, int]]:
    """By the number of the argument."""
    vectors = {}
    for index, value in enumerate(call.args):
        if value.type is FIFO:
            raise call.error("a FIFO cannot be an operand of `@map`", index)
        if is_vector(value.type):
            kind, register = vector_operand(call, index, written=index > num_inputs)
            # The function may change the variable that holds the DSD.
            copied = kind is Operand.DSD and not value.known
            vectors[index] = kind, call.code.copy(value) if copied else register
    if not vectors:
        raise call.error("`@map` needs at least one DSD or DSR")
    return vectors


def _element(call: Call, of: types.Type, index: int) -> Scalar:
    if not dsds.is_element(of):
        raise call.error(
            f"a DSD's elements are numbers of 16 or 32 bits, but the function has `{of}` here", index
        )
    return scalar_type(of)


def _store_result(call: Call, result: Value) -> None:
    index = len(call.args) - 1
    pointer = call.args[index].type
    if not isinstance(pointer, types.PointerType) or pointer.const or pointer.target is not result.type:
        raise call.mismatch(index, f"a DSD, a DSR or a `*{result.type}`")
    call.code.store(call.code.scalar(call.args[index]), 0, result)


@builtin("map", 2, MANY)
def map_elements(call: Call) -> None:
    parameters = _signature(call).parameters
    vectors = _vectors(call, len(parameters))
    code = call.code
    lengths = [code.compute(Op.LENGTH, register, imm=kind) for kind, register in vectors.values()]
    position, one = code.register(), code.constant(1)
    code.emit(Op.CONST, position, imm=0)
    top, end = code.label(), code.label()
    code.place(top)
    for length in lengths:
        code.jump_unless(code.compute(Op.LT, position, length), end)

    inputs = call.args[1 : len(parameters) + 1]
    for index, of in enumerate(parameters, 1):
        if index in vectors:
            kind, register = vectors[index]
            taken = code.compute(Op.TAKE, register, position, imm=kind, type=_element(call, of, index))
            inputs[index - 1] = Register(of, taken)
    result = call_function(call.frame, call.args[0], inputs, call.span)
    code, output = call.code, len(parameters) + 1
    if output in vectors:
        kind, register = vectors[output]
        element = _element(call, result.type, output)
        code.emit(Op.PUT, code.scalar(result), register, position, imm=kind, type=element)
    elif output < len(call.args):
        _store_result(call, result)
    code.emit(Op.ADD, position, position, one)
    code.jump(top)
    code.place(end)
