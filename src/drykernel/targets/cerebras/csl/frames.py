"""The state of one evaluation, and the translation of syntax to closures.

One evaluator serves compile time and run time. Each node becomes a closure that takes a frame and returns a
value: a known one if it can, and otherwise one in the registers or memory of the code that it emits. In a
`comptime` frame nothing may be emitted. A closure sets `frame.span` before it does what may fail or emit, and
whoever owns the frame gives that place to an error.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl import syntax, types
from drykernel.targets.cerebras.csl.errors import MAX_INSTRUCTIONS, CompileError, too_much_code
from drykernel.targets.cerebras.csl.values import Value

if TYPE_CHECKING:
    from drykernel.targets.cerebras.csl.emitter import Emitter
    from drykernel.targets.cerebras.csl.jumps import Target
    from drykernel.targets.cerebras.csl.modules import Module
    from drykernel.targets.cerebras.csl.unit import Unit


class Frame:
    """The locals of a function or top-level item. A slot holds a constant's value or a variable's place."""

    __slots__ = ("code", "comptime", "exit", "module", "slots", "span", "targets", "unit")

    def __init__(
        self, unit: Unit, module: Module, num_slots: int, span: Span, code: Emitter | None = None
    ) -> None:
        self.unit = unit
        self.module = module
        self.slots: list[Any] = [None] * num_slots
        self.span = span
        self.code = code
        self.comptime = code is None
        self.targets: list[Target] = []
        """What `break` and `continue` can leave, innermost last."""
        self.exit: Target | None = None
        """What `return` leaves."""

    def emitter(self, span: Span | None = None) -> Emitter:
        if self.comptime or self.code is None:
            raise CompileError("this is evaluated at compile time, but depends on a run-time value", span)
        self.code.span = span or self.span
        return self.code

    def step(self) -> None:
        """Counts an iteration or a call that the compiler carries out, or expands into code."""
        self.unit.step()
        if self.code is not None and len(self.code.code) > MAX_INSTRUCTIONS:
            raise too_much_code()

    def locate(self, error: CompileError) -> CompileError:
        """Gives an error this frame's place, and the imports that led to it, unless it has them."""
        error.at(self.span)
        if error.imports is None:
            error.imports = self.module.import_chain()
        return error


Code = Callable[[Frame], Value]
NodeType = TypeVar("NodeType", bound=syntax.Node)
_TRANSLATORS: dict[type, Callable[[Any], Code]] = {}


def translates(kind: type[NodeType]) -> Callable[[Callable[[NodeType], Code]], Callable[[NodeType], Code]]:
    def register(translator: Callable[[NodeType], Code]) -> Callable[[NodeType], Code]:
        _TRANSLATORS[kind] = translator
        return translator

    return register


def translate(node: syntax.Node) -> Code:
    """The closure for a node. Every program and instance that uses the node shares it."""
    code: Code | None = node.__dict__.get("code")
    if code is None:
        code = node.__dict__["code"] = _TRANSLATORS[type(node)](node)
    return code


def evaluate(frame: Frame, node: syntax.Node) -> Value:
    return translate(node)(frame)


def evaluate_known(frame: Frame, node: syntax.Node, what: str = "this") -> Value:
    """Evaluates a node at compile time, wherever it stands."""
    was_comptime, frame.comptime = frame.comptime, True
    try:
        value = translate(node)(frame)
    finally:
        frame.comptime = was_comptime
    if not value.known:
        raise CompileError(f"{what} must be known at compile time", node.span)
    return value


def evaluate_type(frame: Frame, node: syntax.Node) -> types.Type:
    value = evaluate_known(frame, node, "a type")
    if value.type is not types.TYPE:
        raise CompileError(f"expected a type, found a value of type `{value.type}`", node.span)
    named: types.Type = value.data
    return named


def evaluate_integer(frame: Frame, node: syntax.Node, what: str) -> int:
    value = evaluate_known(frame, node, what)
    if not isinstance(value.type, types.IntType):
        raise CompileError(f"{what} must be an integer, not `{value.type}`", node.span)
    number: int = value.data
    return number


def translate_simple(evaluator: Callable[[NodeType, Frame], Value]) -> Callable[[NodeType], Code]:
    """A translator for nodes that are evaluated too rarely to be worth preparing."""
    return lambda node: functools.partial(evaluator, node)
