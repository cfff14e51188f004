"""Keeps loops from holding the CPU, and lets the machine prove that one never ends.

A loop's state is its live variables that can influence a branch, an address, a stored value or a call. If
that state repeats while memory stays the same, so will everything else. A loop with state that we cannot
read is never called endless.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import analysis, cgutils, types
from numba.core import ir as numba_ir

from drykernel.targets.gpu.numba_cuda.compiler import hooks
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32, I64

_WATCH_PERIOD = 64
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15
_ACCESSES = ("call", "getitem", "static_getitem", "typed_getitem", "iternext", "exhaust_iter")


@dataclass
class Loop:
    body: frozenset[int]
    state: list[str] | None
    """None if the loop needs no watching, or cannot be watched."""
    watch: ir.Value = None
    iterations: ir.Value = None

    def enter(self, builder: ir.IRBuilder) -> None:
        if self.state is not None:
            self._allocate(builder)
            builder.store(hooks.LOOP_WATCH(None), self.watch)
            builder.store(I32(0), self.iterations)

    def _allocate(self, builder: ir.IRBuilder) -> None:
        if self.watch is None:
            self.watch = cgutils.alloca_once(builder, hooks.LOOP_WATCH)
            self.iterations = cgutils.alloca_once(builder, I32)

    def iterate(self, lower: Any) -> None:
        builder = lower.builder
        frame = frame_of(builder)
        burn_fuel(builder)
        if self.state is None:
            return
        self._allocate(builder)
        iterations = builder.add(builder.load(self.iterations), I32(1))
        builder.store(iterations, self.iterations)
        is_due = builder.icmp_unsigned("==", builder.and_(iterations, I32(_WATCH_PERIOD - 1)), I32(0))
        with builder.if_then(is_due, likely=False):
            digest = I64(0)
            for name in self.state:
                for scalar in _scalars(builder, lower.loadvar(name)):
                    digest = builder.mul(
                        builder.xor(digest, hooks.to_bits(builder, scalar)), I64(_HASH_MULTIPLIER)
                    )
                    digest = builder.xor(digest, builder.lshr(digest, I64(29)))
            hooks.call(builder, "dk_loop", [frame.site(builder, ""), self.watch, digest])


def burn_fuel(builder: ir.IRBuilder) -> None:
    tank = hooks.thread_field(builder, hooks.FUEL)
    fuel = builder.sub(builder.load(tank), I32(1))
    builder.store(fuel, tank)
    with builder.if_then(builder.icmp_signed("<", fuel, I32(0)), likely=False):
        hooks.call(builder, "dk_refuel", [frame_of(builder).site(builder, "")])


def find_loops(func_ir: numba_ir.FunctionIR, typemap: Any) -> dict[int, Loop]:
    """The function's loops, by the label of their first block."""
    graph = analysis.compute_cfg_from_blocks(func_ir.blocks)
    loops = {}
    live = None
    for header, loop in graph.loops().items():
        state = None
        if not any(func_ir.blocks[header].find_exprs("iternext")):
            if live is None:
                uses = analysis.compute_use_defs(func_ir.blocks)
                live = analysis.compute_live_map(graph, func_ir.blocks, uses.usemap, uses.defmap)
            statements = [statement for label in loop.body for statement in func_ir.blocks[label].body]
            state = _state(statements, live[header], typemap)
        loops[header] = Loop(frozenset(loop.body), state)
    return loops


def _state(statements: list[Any], live: set[str], typemap: Any) -> list[str] | None:
    sources: dict[str, set[str]] = {}
    pending: list[str] = []
    for statement in statements:
        if isinstance(statement, numba_ir.Assign):
            value = statement.value
            operands = [value] if isinstance(value, numba_ir.Var) else getattr(value, "list_vars", list)()
            sources.setdefault(statement.target.name, set()).update(operand.name for operand in operands)
            if isinstance(value, numba_ir.Expr) and _has_effect(value, typemap):
                pending += [operand.name for operand in operands]
        elif not isinstance(statement, numba_ir.Del):
            pending += [operand.name for operand in statement.list_vars()]
    relevant: set[str] = set()
    while pending:
        name = pending.pop()
        if name not in relevant:
            relevant.add(name)
            pending += sources.get(name, ())
    if not all(_is_transparent(typemap[name]) for name in relevant & live):
        return None
    return sorted(relevant & live & sources.keys())


def _has_effect(expression: numba_ir.Expr, typemap: Any) -> bool:
    if expression.op == "inplace_binop":
        return bool(typemap[expression.lhs.name].mutable)
    if expression.op == "getattr":
        return isinstance(typemap[expression.value.name], types.Record)
    return expression.op in _ACCESSES


def _is_transparent(numba_type: types.Type) -> bool:
    """Whether all of a value's state is in the value itself, or in memory that the machine watches."""
    if isinstance(numba_type, types.BaseTuple):
        return all(_is_transparent(item) for item in numba_type)
    if isinstance(numba_type, types.Optional):
        return _is_transparent(numba_type.type)
    if isinstance(numba_type, types.BoundFunction):
        return _is_transparent(numba_type.this)
    if isinstance(numba_type, types.Array | types.Record):
        return True
    return not isinstance(numba_type, types.IteratorType) and not numba_type.mutable


def _scalars(builder: ir.IRBuilder, value: ir.Value) -> Iterator[ir.Value]:
    if isinstance(value.type, ir.Aggregate):
        for position in range(len(value.type.elements)):
            yield from _scalars(builder, builder.extract_value(value, position))
    else:
        yield value
