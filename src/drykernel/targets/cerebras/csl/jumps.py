"""How control leaves a block, a loop, a branch or a function, and how the values that arrive there merge.

`break`, `continue` and `return` always raise `Leave`. If it reaches its target, the jump was certain and
costs no code, so its value stays known. If it meets a run-time branch on the way, it becomes a jump
instruction there.
"""

from __future__ import annotations

from collections.abc import Callable

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl import types, values
from drykernel.targets.cerebras.csl.coercion import coerce, peer_type
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.frames import Frame
from drykernel.targets.cerebras.csl.types import Type
from drykernel.targets.cerebras.csl.values import Register, Value
from drykernel.targets.cerebras.image.bytecode import NONE, Op

IGNORED = Type("ignored")
"""The type wanted of a statement: any, since its value is dropped."""


class Leave(Exception):
    """With no target, all paths have already jumped away, and what follows is unreachable."""

    def __init__(self, target: Target | None = None, value: Value = values.VOID) -> None:
        self.target = target
        self.value = value

    def emit(self, frame: Frame) -> None:
        if self.target is not None:
            self.target.arrive(frame, self.value)


class Target:
    """The end of a construct. `keyword` and `label` say which jumps go there, and `wanted` with what."""

    __slots__ = ("arrivals", "keyword", "label", "wanted")

    def __init__(self, wanted: Type | None, keyword: str = "", label: str | None = None) -> None:
        self.wanted = wanted
        self.keyword = keyword
        self.label = label
        self.arrivals: list[tuple[int, Value, Span]] = []

    def arrive(self, frame: Frame, value: Value) -> None:
        code = frame.emitter()
        label = code.label()
        code.jump(label)
        self.arrivals.append((label, value, frame.span))

    def run(self, frame: Frame, body: Callable[[Frame], Value]) -> Value:
        """The value of a body that ends here."""
        try:
            value = body(frame)
        except Leave as leave:
            return self.catch(frame, leave)
        return self.finish(frame, value)

    def catch(self, frame: Frame, leave: Leave) -> Value:
        if leave.target is self:
            return self.finish(frame, leave.value)
        if not self.arrivals:
            raise leave
        leave.emit(frame)
        return self.finish(frame, None)

    def finish(self, frame: Frame, last: Value | None) -> Value:
        """Merges the arrivals with `last`, the value of the path that gets here without a jump."""
        if not self.arrivals:
            if last is None:
                raise Leave
            return last
        code = frame.emitter()
        if last is not None and last.type is not types.VOID and self.wanted is not IGNORED:
            self.arrive(frame, last)
            last = None
        of = self._merged_type(reached_without_value=last is not None)
        if of is types.VOID:
            for label, _, _ in self.arrivals:
                code.place(label)
            return values.VOID
        end, in_register = code.label(), types.is_scalar(of)
        result = code.register()
        offset_bytes = 0 if in_register else code.reserve(of.size_bytes)
        for label, value, span in self.arrivals:
            frame.span = code.span = span
            code.place(label)
            value = coerce(frame, value, of)
            if in_register:
                code.emit(Op.MOVE, result, code.scalar(value))
            else:
                code.emit(Op.LOCAL, result, NONE, of.size_bytes, imm=offset_bytes)
                code.store(result, 0, value)
            code.jump(end)
        code.place(end)
        return Register(of, result) if in_register else code.temporary(of, result)

    def _merged_type(self, reached_without_value: bool) -> Type:
        if self.wanted is IGNORED:
            return types.VOID
        merged = values.VOID if reached_without_value else _as_pointer(self.arrivals[0][1])
        if self.wanted is not None and not self.wanted.comptime_only and not reached_without_value:
            if self.wanted is not types.VOID:
                return self.wanted
            merged = values.VOID
        for _, value, span in self.arrivals:
            of = peer_type(merged, _as_pointer(value))
            if of is None:
                raise CompileError(f"this gives `{value.type}`, but another path gives `{merged.type}`", span)
            if of.comptime_only and not types.is_scalar(of):
                raise CompileError(f"a value of type `{of}` cannot depend on a run-time condition", span)
            if of is not merged.type:
                merged = value if of is value.type else Register(of, NONE)
        return merged.type


def _as_pointer(value: Value) -> Value:
    """A choice between functions is made between pointers to them."""
    if isinstance(value.type, types.FunctionType):
        return Value(types.pointer(value.type, const=True), value.data)
    return value


def conditionally(frame: Frame, end: Target, body: Callable[[Frame], Value]) -> None:
    """Compiles a body that only some runs execute. It goes on at `end`, unless it jumps elsewhere."""
    code = frame.emitter()
    code.branch_depth += 1
    try:
        end.arrive(frame, body(frame))
    except Leave as leave:
        leave.emit(frame)
    finally:
        code.branch_depth -= 1
