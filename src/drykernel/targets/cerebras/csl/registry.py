"""How builtins and predeclared names are added to the language, and what a builtin gets to work with.

    @builtin("get_ut_id", 1)
    def get_ut_id(call: Call) -> Value:
        return Value(types.UT_ID, call.integer(0))

A builtin serves compile time and run time alike: it returns a known value where it can, and otherwise emits
code through `call.code`. It raises CompileError, which takes the place of the call unless it has one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from drykernel.targets.cerebras.csl import types, values
from drykernel.targets.cerebras.csl.coercion import coerce, parts_of
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.types import Type
from drykernel.targets.cerebras.csl.values import Value

if TYPE_CHECKING:
    from drykernel.core.spans import Span
    from drykernel.targets.cerebras.csl import syntax
    from drykernel.targets.cerebras.csl.emitter import Emitter
    from drykernel.targets.cerebras.csl.frames import Frame

MANY = 1 << 16


class Call:
    """One evaluation of a builtin. The arguments have been evaluated, unless the builtin is lazy."""

    __slots__ = ("args", "frame", "node", "unit")

    def __init__(self, frame: Frame, node: syntax.BuiltinCall, args: list[Value]) -> None:
        self.frame = frame
        self.unit = frame.unit
        self.node = node
        self.args = args

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def span(self) -> Span:
        return self.node.span

    @property
    def comptime(self) -> bool:
        """Whether the call is being executed by the compiler, rather than compiled."""
        return self.frame.comptime

    @property
    def code(self) -> Emitter:
        """Where to emit instructions, placed at this call. An error at compile time."""
        if self.frame.comptime:
            raise self.error(f"`@{self.name}` cannot be evaluated at compile time with these arguments")
        return self.frame.emitter(self.span)

    def error(self, message: str, index: int | None = None) -> CompileError:
        """An error at the call, or at one of its arguments."""
        return CompileError(message, self.span if index is None else self.node.arguments[index].span)

    def mismatch(self, index: int, wanted: str) -> CompileError:
        return self.error(f"`@{self.name}` expects {wanted} here, not `{self.args[index].type}`", index)

    def coerce(self, value: Value, to: Type) -> Value:
        return coerce(self.frame, value, to)

    def argument(self, index: int, of: Type) -> Value:
        """An argument, coerced to a type."""
        try:
            return coerce(self.frame, self.args[index], of)
        except CompileError as error:
            raise error.at(self.node.arguments[index].span) from None

    def known(self, index: int, of: Type | None = None) -> Value:
        value = self.args[index] if of is None else self.argument(index, of)
        if not value.known:
            raise self.error(f"this argument of `@{self.name}` must be known at compile time", index)
        return value

    def integer(self, index: int) -> int:
        """A known argument of any integer type."""
        if not isinstance(self.args[index].type, types.IntType):
            raise self.mismatch(index, "an integer")
        number: int = self.known(index).data
        return number

    def string(self, index: int) -> str:
        data: bytes = self.known(index, types.STRING).data
        return data.decode(errors="surrogateescape")

    def type(self, index: int) -> Type:
        if self.args[index].type is not types.TYPE:
            raise self.mismatch(index, "a type")
        named: Type = self.args[index].data
        return named

    def parts(self, value: Value) -> Sequence[Value]:
        """The elements of an array or tuple, or the fields of a record, whether known or not."""
        return parts_of(self.frame, value)

    def fields(self, value: Value) -> dict[str, Value]:
        """The fields of a struct by name, whether known or not."""
        of = value.type
        if not isinstance(of, types.StructType) or len(of.names) != len(of.fields):
            raise self.error(f"`@{self.name}` expects a struct with named fields, not `{of}`")
        return dict(zip(of.names, parts_of(self.frame, value), strict=True))


Handler = Callable[[Call], Value | None]


class Builtin(NamedTuple):
    handler: Handler
    fewest: int
    most: int
    lazy: bool


BUILTINS: dict[str, Builtin] = {}
PREDECLARED: dict[str, Value] = {"true": values.TRUE, "false": values.FALSE}


def builtin(
    name: str, fewest: int, most: int | None = None, *, lazy: bool = False
) -> Callable[[Handler], Handler]:
    """Registers `@name`. A handler that returns None gives `void`. Only libraries can call `@_name`.

    A lazy builtin gets no `args`, and works from `call.node.arguments` (see `places.variable_named_by`).
    """

    def register(handler: Handler) -> Handler:
        BUILTINS[name] = Builtin(handler, fewest, fewest if most is None else most, lazy)
        return handler

    return register


def predeclare_types(*named: Type) -> None:
    PREDECLARED.update({of.name: values.type_value(of) for of in named})


predeclare_types(*(of for of in vars(types).values() if isinstance(of, Type) and of is not types.NORETURN))
PREDECLARED.update({name: Value(types.DIRECTION, bit) for name, bit in values.DIRECTIONS.items()})
