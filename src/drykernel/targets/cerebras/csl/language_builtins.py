"""The builtins of the language rather than the machine: casts, types, arrays, strings, modules."""

from __future__ import annotations

from drykernel.targets.cerebras.arch import ARCHS
from drykernel.targets.cerebras.csl import operators, types, values
from drykernel.targets.cerebras.csl.coercion import retyped
from drykernel.targets.cerebras.csl.emitter import Emitter
from drykernel.targets.cerebras.csl.encoding import integer_behind
from drykernel.targets.cerebras.csl.errors import MAX_ARRAY_ELEMENTS, NotModelledError
from drykernel.targets.cerebras.csl.expressions import translate_load
from drykernel.targets.cerebras.csl.frames import evaluate, evaluate_known
from drykernel.targets.cerebras.csl.json_values import import_json
from drykernel.targets.cerebras.csl.places import field_names
from drykernel.targets.cerebras.csl.registry import MANY, Call, builtin
from drykernel.targets.cerebras.csl.values import Value
from drykernel.targets.cerebras.image.bytecode import NONE, Op

_MAX_PRINTED_LINES = 10_000


@builtin("as", 2)
def _as(call: Call) -> Value:
    return operators.convert(call.frame, call.args[1], call.type(0))


@builtin("bitcast", 2)
def _bitcast(call: Call) -> Value:
    return operators.bitcast(call.frame, call.args[1], call.type(0))


@builtin("ptrcast", 2)
def _ptrcast(call: Call) -> Value:
    if not isinstance(call.type(0), types.PointerType):
        raise call.error(f"`@ptrcast` gives a pointer, not `{call.type(0)}`", 0)
    if not isinstance(call.args[1].type, types.PointerType):
        raise call.mismatch(1, "a pointer")
    return retyped(call.args[1], call.type(0))


@builtin("get_int", 1)
def _get_int(call: Call) -> Value:
    value = call.args[0]
    integer = integer_behind(value.type)
    if integer is None or value.type is types.BOOL:
        raise call.mismatch(0, "an integer, an enum, a color, a queue or an id")
    return value if integer is value.type else retyped(value, integer)


def _unevaluated(call: Call, index: int) -> Value:
    """An argument's value as far as its type goes: it is checked, but has no effect at run time."""
    frame = call.frame
    outer = frame.code, frame.comptime
    frame.code, frame.comptime = Emitter(call.unit, "", discarded=True), False
    try:
        return evaluate(frame, call.node.arguments[index])
    finally:
        frame.code, frame.comptime = outer


@builtin("type_of", 1, lazy=True)
def _type_of(call: Call) -> Value:
    return values.type_value(_unevaluated(call, 0).type)


@builtin("is_same_type", 2)
def _is_same_type(call: Call) -> Value:
    return values.boolean(call.type(0) is call.type(1))


@builtin("is_comptime", 0)
def _is_comptime(call: Call) -> Value:
    return values.boolean(call.comptime)


@builtin("is_arch", 1)
def _is_arch(call: Call) -> Value:
    name = call.string(0)
    # Older programs still ask about the first generation.
    if name not in ARCHS and name not in ("wse", "wse1"):
        raise call.error(f'there is no architecture "{name}": choose "wse2" or "wse3"', 0)
    return values.boolean(name == call.unit.arch.name)


@builtin("fp16", 0)
def _fp16(call: Call) -> Value:
    return values.type_value(call.unit.fp16)


def _array_type(call: Call) -> types.ArrayType:
    of = call.type(0)
    if not isinstance(of, types.ArrayType):
        raise call.error(f"`@{call.name}` expects an array type, not `{of}`", 0)
    return of


@builtin("zeros", 1)
def _zeros(call: Call) -> Value:
    call.unit.step(_array_type(call).count >> 8)
    return values.zero(_array_type(call))


@builtin("constants", 2)
def _constants(call: Call) -> Value:
    of = _array_type(call)
    call.unit.step(of.count >> 8)
    element = call.argument(1, of.element)
    return (Value if element.known else values.Mixed)(of, [element] * of.count)


@builtin("dimensions", 1)
def _dimensions(call: Call) -> Value:
    shape = _array_type(call).shape
    return Value(types.array((len(shape),), types.U32), [Value(types.U32, size) for size in shape])


@builtin("element_count", 1)
def _element_count(call: Call) -> Value:
    return Value(types.U32, _array_type(call).count)


@builtin("element_type", 1)
def _element_type(call: Call) -> Value:
    return values.type_value(_array_type(call).element)


@builtin("rank", 1)
def _rank(call: Call) -> Value:
    return Value(types.U16, len(_array_type(call).shape))


@builtin("range", 2, 4)
def _range(call: Call) -> Value:
    of = call.type(0)
    if not isinstance(of, types.IntType):
        raise call.error(f"a range counts in an integer type, not `{of}`", 0)
    if len(call.args) == 3:
        raise call.error("`@range` takes a type and a stop, or a type, a start, a stop and a step")
    if len(call.args) == 2:
        return values.aggregate(types.range_of(of), [Value(of, 0), call.argument(1, of), Value(of, 1)])
    step = call.args[3]
    # The manual counts down in an unsigned type with a negative literal.
    falls = step.type is types.COMPTIME_INT and step.known and not of.signed and step.data < 0
    step = Value(of, step.data) if falls else call.argument(3, of)
    if step.known and step.data == 0:
        raise call.error("the step of a range cannot be 0", 3)
    return values.aggregate(types.range_of(of), [call.argument(1, of), call.argument(2, of), step])


@builtin("range_start", 1)
@builtin("range_stop", 1)
@builtin("range_step", 1)
def _range_part(call: Call) -> Value:
    of = call.args[0].type
    if not isinstance(of, types.RangeType):
        raise call.mismatch(0, "a range")
    return call.parts(call.args[0])[of.index[call.name.removeprefix("range_")]]


@builtin("field", 2, lazy=True)
def _field(call: Call) -> Value:
    return translate_load(call.node)(call.frame)


@builtin("has_field", 2, lazy=True)
def _has_field(call: Call) -> Value:
    call.args = [_unevaluated(call, 0), evaluate_known(call.frame, call.node.arguments[1])]
    of = call.type(0) if call.args[0].type is types.TYPE else call.args[0].type
    if not isinstance(of, types.StructType | types.UnionType | types.PackedType):
        raise call.mismatch(0, "a struct")
    return values.boolean(call.string(1) in field_names(of))


@builtin("concat_structs", 2)
def _concat_structs(call: Call) -> Value:
    structs = []
    for index, value in enumerate(call.args):
        if not isinstance(value.type, types.StructType):
            raise call.mismatch(index, "a struct")
        structs.append(value.type)
    first, second = structs
    names, fields = first.names + second.names, first.fields + second.fields
    if names and len(names) != len(fields):
        raise call.error("a struct with named fields cannot be joined to a tuple")
    for name in second.names:
        if name in first.index:
            raise call.error(f"both structs have a field `{name}`")
    call.unit.step(len(fields) >> 2)
    parts = [*call.parts(call.args[0]), *call.parts(call.args[1])]
    return values.aggregate(types.anonymous_struct(names, fields), parts)


@builtin("strcat", 0, MANY)
def _strcat(call: Call) -> Value:
    text = b"".join(call.known(index, types.STRING).data for index in range(len(call.args)))
    if len(text) > MAX_ARRAY_ELEMENTS:
        raise NotModelledError(f"this string exceeds the limit of {MAX_ARRAY_ELEMENTS:,} bytes")
    call.unit.step(len(text) >> 12)
    return Value(types.STRING, text)


@builtin("strlen", 1)
def _strlen(call: Call) -> Value:
    return values.integer(len(call.known(0, types.STRING).data))


@builtin("get_array", 1)
def _get_array(call: Call) -> Value:
    text = call.known(0, types.STRING).data
    return Value(types.array((len(text),), types.U8), [Value(types.U8, byte) for byte in text])


@builtin("get_string_from_byte", 1)
def _get_string_from_byte(call: Call) -> Value:
    return Value(types.STRING, bytes([call.known(0, types.U8).data]))


@builtin("comptime_assert", 1, 2, lazy=True)
def _comptime_assert(call: Call) -> None:
    call.args = [evaluate_known(call.frame, node, "this argument") for node in call.node.arguments]
    if not call.argument(0, types.BOOL).data:
        raise call.error("comptime assertion failed" + (f": {call.string(1)}" if len(call.args) > 1 else ""))


@builtin("assert", 1)
def _assert(call: Call) -> None:
    condition = call.argument(0, types.BOOL)
    if not call.comptime:
        call.code.emit(Op.ASSERT, call.code.scalar(condition), imm=NONE)
    elif not call.known(0).data:
        raise call.error("comptime assertion failed")


@builtin("comptime_print", 0, MANY, lazy=True)
def _comptime_print(call: Call) -> None:
    shown = [values.show(evaluate_known(call.frame, node, "what is printed")) for node in call.node.arguments]
    printed = call.unit.sources.printed
    if len(printed) <= _MAX_PRINTED_LINES:
        printed.append(
            " ".join(shown) if len(printed) < _MAX_PRINTED_LINES else "(further lines are left out)"
        )


@builtin("import_module", 1, 2)
def _import_module(call: Call) -> Value:
    params = call.fields(call.known(1)) if len(call.args) > 1 else {}
    path = call.unit.sources.resolve(call.string(0), call.span.file)
    module = call.unit.instantiate(path, params, call.span, call.frame.module)
    module.settle()
    return Value(types.MODULE, module)


@builtin("import_comptime_value", 2)
def _import_comptime_value(call: Call) -> Value:
    return import_json(call.frame, call.unit.sources.resolve(call.string(1), call.span.file), call.type(0))
