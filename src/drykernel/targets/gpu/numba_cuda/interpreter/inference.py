"""Asks the compiler for the types that depend on more than the values at hand.

Where paths merge, a variable has one type that fits them all, whichever path a thread took; so have `a if c
else b`, `a or b` and a function's result. To learn them, a twin of the function is typed in which each such
expression is also assigned to a variable of its own.
"""

from __future__ import annotations

import ast
import copy
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from types import CodeType

from numba.core import types

from drykernel.targets.gpu.numba_cuda.interpreter import bridge
from drykernel.targets.gpu.numba_cuda.interpreter.values import Type
from drykernel.targets.gpu.watched.source import Draft, located

Position = tuple[str, int, int, int | None, int | None]
_RESULT = "drykernel_result"
_PROBE = re.compile(r"drykernel_probe_(\d+)_")


def position(node: ast.expr) -> Position:
    return type(node).__name__, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def merged_types(
    draft: Draft, infer: Callable[[CodeType], tuple[dict[str, Type], Type]], *, is_inlined: bool
) -> tuple[dict[Position, Type], Type | None]:
    """The types of the merging expressions, and that of the result unless there is one way to return."""
    twin = copy.copy(draft)
    twin.tree = copy.deepcopy(draft.tree)
    nodes = list(ast.walk(twin.tree))
    assignments = Counter(node.arg for node in nodes if isinstance(node, ast.arg))
    assignments.update(node.id for node in nodes if isinstance(node, ast.Name) and _is_store(node))
    prober = _Prober({name for name, count in assignments.items() if count > 1})
    prober.generic_visit(twin.tree)
    if not prober.positions and sum(isinstance(node, ast.Return) and bool(node.value) for node in nodes) < 2:
        return {}, None
    if is_inlined:
        _ResultKeeper().generic_visit(twin.tree)
    typemap, result = infer(twin.compile())
    if is_inlined:
        result = bridge.unified([kind for variable, kind in typemap.items() if variable.startswith(_RESULT)])
    found = defaultdict(set)
    for variable, kind in typemap.items():
        if match := _PROBE.search(variable):
            found[prober.positions[int(match[1])]].add(types.unliteral(kind))
    # An inner function that is inlined with different types is left to its values.
    return {at: kinds.pop() for at, kinds in found.items() if len(kinds) == 1}, result


def _is_store(node: ast.Name) -> bool:
    return isinstance(node.ctx, ast.Store)


class _ResultKeeper(ast.NodeTransformer):
    """Assigns results and returns nothing: only once inlined may a function return an array of its own."""

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        if node.value is None:
            return [node]
        keep = ast.Assign([ast.Name(_RESULT, ast.Store())], node.value)
        return [located(keep, node), located(ast.Return(), node)]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node


class _Prober(ast.NodeTransformer):
    def __init__(self, reassigned: set[str]) -> None:
        self.positions: list[Position] = []
        self._reassigned = reassigned

    def _probe(self, node: ast.expr) -> ast.expr:
        self.positions.append(position(node))
        variable = ast.Name(f"drykernel_probe_{len(self.positions) - 1}_", ast.Store())
        return located(ast.NamedExpr(variable, node), node)

    def _test(self, node: ast.expr) -> ast.expr:
        """A condition only jumps, so its operands need no common type."""
        if isinstance(node, ast.BoolOp):
            node.values = [self._test(value) for value in node.values]
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._test(node.operand)
            return node
        tested: ast.expr = self.visit(node)
        return tested

    def _with_test(self, node: ast.If | ast.While | ast.IfExp | ast.Assert) -> ast.AST:
        test, node.test = self._test(node.test), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_If = visit_While = visit_Assert = _with_test

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self._with_test(node)
        return self._probe(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        return self._probe(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._probe(node) if isinstance(node.ctx, ast.Load) and node.id in self._reassigned else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        # Numba prunes branches on `argument is None`, and must still recognise them.
        return node if isinstance(node.ops[0], ast.Is | ast.IsNot) else self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return [node]
        before = self._probe(located(ast.Name(node.target.id, ast.Load()), node.target))
        return [located(ast.Expr(before), node), node]

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        return node  # Python allows no assignment here.

    def visit_arguments(self, node: ast.arguments) -> ast.arguments:
        return node
