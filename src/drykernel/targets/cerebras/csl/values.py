"""What an expression evaluates to: a value known at compile time, or where to find one at run time.

The `data` of a known value, by type:

    integer, enum, id, packed   int          array, record, struct   a sequence of values
    float                       float        union                   (variant's name, value)
    bool                        bool         pointer                 Address, Function, or an int
    type                        Type         function, task          Function
    comptime_string             bytes        imported_module         Module
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.types import Type
from drykernel.targets.cerebras.image.routes import Direction

DIRECTIONS = {name: int(bit) for name, bit in Direction.__members__.items() if bit}


class Value:
    """A known value. The subclasses with `known` false exist at run time only."""

    __slots__ = ("data", "type")
    known = True

    def __init__(self, of: Type, data: Any) -> None:
        self.type = of
        self.data = data


class Named(Value):
    """The known aggregate that a `const` holds, which can therefore be pointed at."""

    __slots__ = ("variable",)

    def __init__(self, value: Value, variable: Variable) -> None:
        super().__init__(value.type, value.data)
        self.variable = variable


class Register(Value):
    """A run-time scalar. `data` is the number of its register."""

    __slots__ = ()
    known = False


class Borrowed(Register):
    """The register of a `var`, which a later assignment changes."""

    __slots__ = ()


class LoopIndex(Register):
    """The index of a run-time `for`. It converts as a literal does, or else is a `u16`."""

    __slots__ = ()


class Stored(Value):
    """An aggregate in memory. `data` is a pointer value; nothing is read until the value is used."""

    __slots__ = ()
    known = False


class Temporary(Stored):
    """An aggregate in memory that nothing will change."""

    __slots__ = ()


class Mixed(Value):
    """An array or record with a part that is not known. `data` is the sequence of its parts."""

    __slots__ = ()
    known = False


class Variable:
    """A global, a constant with an address, or a local of compile-time code."""

    __slots__ = ("branch_depth", "const", "is_static", "name", "owned", "span", "type", "value")

    def __init__(
        self, name: str, of: Type, value: Value, span: Span | None, const: bool, is_static: bool
    ) -> None:
        self.name = name
        self.type = of
        self.value = value
        """For a static variable, the value that it starts with."""
        self.span = span
        self.const = const
        self.is_static = is_static
        """Whether it can lie in a PE's memory."""
        self.branch_depth = 0
        """How many run-time branches and loops enclose its declaration."""
        self.owned: dict[int, Value] | None = None
        """The parts of `value`, by identity, that nothing else refers to, which may change in place."""


class Address(NamedTuple):
    """A known pointer. `bounds` is (offset, size) in bytes, if it may reach only part of the variable."""

    variable: Variable
    offset_bytes: int = 0
    bounds: tuple[int, int] | None = None


VOID = Value(types.VOID, None)
TRUE = Value(types.BOOL, True)
FALSE = Value(types.BOOL, False)
# What a compile-time `var` without an initializer holds.
UNDEFINED = Value(types.NORETURN, None)


def boolean(truth: object) -> Value:
    return TRUE if truth else FALSE


def integer(number: int, of: Type = types.COMPTIME_INT) -> Value:
    return Value(of, number)


def type_value(of: Type) -> Value:
    return Value(types.TYPE, of)


def string(text: str) -> Value:
    return Value(types.STRING, text.encode(errors="surrogateescape"))


def aggregate(of: Type, parts: Sequence[Value]) -> Value:
    """An array or record from parts of the right types, known or not."""
    for part in parts:
        if not part.known:
            return Mixed(of, parts)
    return Value(of, parts)


def struct(fields: Mapping[str, Value]) -> Value:
    parts = tuple(fields.values())
    return aggregate(types.anonymous_struct(tuple(fields), tuple(part.type for part in parts)), parts)


def tuple_of(parts: Sequence[Value]) -> Value:
    return aggregate(types.anonymous_struct((), tuple(part.type for part in parts)), tuple(parts))


def zero(of: Type) -> Value:
    """The value whose bits are all 0."""
    if isinstance(of, types.ArrayType):
        return Value(of, [zero(of.element)] * of.count)
    if isinstance(of, types.RecordType):
        return Value(of, [zero(field) for field in of.fields])
    if isinstance(of, types.UnionType) and of.variants:
        name, first = next(iter(of.variants.items()))
        return Value(of, (name, zero(first)))
    if of is types.VOID:
        return VOID
    if not types.is_scalar(of):
        raise CompileError(f"a value of type `{of}` cannot be zero")
    return Value(of, 0.0 if isinstance(of, types.FloatType) else False if of is types.BOOL else 0)


def key(value: Value) -> Hashable:
    """Equal for known values that no program can tell apart."""
    of, data = value.type, value.data
    if isinstance(of, types.RecordType | types.ArrayType):
        return of, tuple([key(part) for part in data])
    if isinstance(of, types.UnionType):
        return of, data[0], key(data[1])
    if isinstance(data, float):
        return of, data.hex(), getattr(data, "bits", None)
    return of, data


def show(value: Value) -> str:
    """A known value, as `@comptime_print` and error messages write it."""
    of, data = value.type, value.data
    if isinstance(of, types.RecordType) and of.names:
        return "{" + ", ".join(f"{n} = {show(part)}" for n, part in zip(of.names, data, strict=True)) + "}"
    if isinstance(of, types.RecordType | types.ArrayType):
        return "{" + ", ".join(map(show, data)) + "}"
    if isinstance(of, types.UnionType):
        return f"{{{data[0]} = {show(data[1])}}}"
    if isinstance(of, types.EnumType):
        return next((name for name, number in of.members.items() if number == data), str(data))
    if of is types.DIRECTION:
        return next((name for name, bit in DIRECTIONS.items() if bit == data), str(data))
    if isinstance(of, types.IdType):
        return f"{of}({data})"
    if isinstance(data, Address):
        return f"&{data.variable.name}"
    if isinstance(data, bytes):
        return data.decode(errors="replace")
    if isinstance(data, int) and data.bit_length() > 1024:
        return f"a number of {data.bit_length()} bits"
    return "{}" if data is None else str(data).lower() if of is types.BOOL else str(data)
