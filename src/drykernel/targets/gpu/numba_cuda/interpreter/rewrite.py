"""Rewrites a kernel's syntax tree so that `Place` objects do its arithmetic, accesses, calls and tests.

Statements, variables and control flow stay as they are, at their own lines. Temporaries have names that start
with a dot, which no variable of the user's can have.
"""

from __future__ import annotations

import ast
import dis
import itertools
import operator
from collections.abc import Callable
from typing import Any

from numba.core import types

from drykernel.targets.gpu.numba_cuda.interpreter import fusion
from drykernel.targets.gpu.numba_cuda.interpreter.frozen import Frozen
from drykernel.targets.gpu.numba_cuda.interpreter.inference import Position, position
from drykernel.targets.gpu.numba_cuda.interpreter.places import Place, loop_state
from drykernel.targets.gpu.numba_cuda.interpreter.values import Type, normalized
from drykernel.targets.gpu.numba_cuda.intrinsics import Dim3Register, Register
from drykernel.targets.gpu.watched.loops import watch_loop
from drykernel.targets.gpu.watched.source import Draft, located

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_CONVERTED = (types.Number, types.Boolean, types.BaseTuple, types.Optional)


def rewrite(draft: Draft, frozen: Frozen, merged: dict[Position, Type], *, debug: bool) -> None:
    module = ast.Module(draft.tree.body, [])
    _Rewriter(draft, frozen, merged, debug).generic_visit(module)
    draft.tree.body = module.body


class _Rewriter(ast.NodeTransformer):
    def __init__(self, draft: Draft, frozen: Frozen, merged: dict[Position, Type], debug: bool) -> None:
        self._debug = debug
        self._draft = draft
        self._frozen = frozen
        self._merged = merged
        self._numbers = itertools.count()
        self._products = fusion.named_products(draft.tree)
        self._product_names = {statement: self._temporary() for statement in self._products.values()}

    def _call(self, method: str, at: ast.expr | ast.stmt, *arguments: ast.expr, **details: Any) -> ast.Call:
        place = Place(self._draft.span(at), self._draft.code.co_name, self._debug, **details)
        return self._draft.call(place, method, *arguments, at=at)

    def _temporary(self) -> str:
        return f".{next(self._numbers)}"

    def _kept(self, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """An expression that also saves its value, and one that gives the saved value."""
        name = self._temporary()
        saving = ast.NamedExpr(ast.Name(name, ast.Store()), value)
        return located(saving, value), located(ast.Name(name, ast.Load()), value)

    def _expression(self, node: ast.expr) -> ast.expr:
        rewritten: ast.expr = self.visit(node)
        return rewritten

    def _as_merged(self, original: ast.expr, rewritten: ast.expr) -> ast.expr:
        kind = self._merged.get(position(original))
        return (
            self._call("cast", original, rewritten, detail=kind)
            if isinstance(kind, _CONVERTED)
            else rewritten
        )

    # Values

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        value = normalized(node.value)
        return node if value is node.value else self._call("constant", node, detail=value)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return node
        value = self._frozen.value_of(node)
        if isinstance(value, Register | Dim3Register):
            return self._call("register", node, detail=value.name)
        return self._as_merged(node, node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        value = self._frozen.value_of(node)
        if isinstance(value, Register | Dim3Register):
            return self._call("register", node, detail=value.name)
        if value is not Frozen.UNKNOWN:
            return self._call("constant", node, detail=value)
        name = _record_name(node.value)
        owner = self._expression(node.value)
        if isinstance(node.ctx, ast.Load):
            return self._call("attribute", node, owner, ast.Constant(node.attr), name=name)
        target = self._call("into", node, owner, name=name)
        return located(ast.Subscript(target, ast.Constant(node.attr), ast.Store()), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        is_field = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
        name = _record_name(node.value) if is_field else _array_name(node.value)
        owner, index = self._expression(node.value), self._expression(node.slice)
        if isinstance(node.ctx, ast.Load):
            return self._call("item", node, owner, index, name=name)
        return located(ast.Subscript(self._call("into", node, owner, name=name), index, ast.Store()), node)

    def visit_Call(self, node: ast.Call, name: str = "") -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id == "breakpoint":
            return located(ast.Call(self._call("debugger", node), [], []), node)
        names = [_array_name(argument) for argument in node.args]
        receiver = _array_name(node.func.value) if isinstance(node.func, ast.Attribute) else ""
        constants = tuple(
            place
            for place, argument in enumerate(node.args, -len(node.args))
            if _is_literal(argument) or self._frozen.holds(argument)
        )
        self.generic_visit(node)
        call = self._call("call", node, node.func, *node.args, name=receiver, detail=(name, names, constants))
        call.keywords = node.keywords
        return call

    # Operators

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operation = _OPERATORS[type(node.op)]
        return self._folded(node) or self._call(
            "operate", node, self._expression(node.operand), detail=operation
        )

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self._folded(node) or self._binary(node, node.left, node.op, node.right)

    def _folded(self, node: ast.expr) -> ast.expr | None:
        """CPython computes such as `1 << 63` with its own integers, before the compiler sees it."""
        if not _is_literal(node):
            return None
        steps = list(dis.get_instructions(compile(ast.Expression(node), "", "eval")))
        if any(step.opname.startswith(("BINARY", "UNARY")) for step in steps):
            return None
        return self._call(
            "constant", node, detail=normalized(eval(compile(ast.Expression(node), "", "eval")))
        )

    def _binary(self, at: ast.expr | ast.stmt, left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
        operation = _OPERATORS[type(op)]
        if isinstance(op, ast.Add | ast.Sub):
            first = None if fusion.branches(right) else self._product(left)
            second = self._product(right)
            if first or second:
                operands = (first or self._expression(left), second or self._expression(right))
                return self._call("fused", at, *operands, detail=operation)
        method = "update" if isinstance(at, ast.AugAssign) else "operate"
        name = _array_name(at.target) if isinstance(at, ast.AugAssign) else ""
        return self._call(
            method, at, self._expression(left), self._expression(right), name=name, detail=operation
        )

    def _product(self, node: ast.expr) -> ast.expr | None:
        """An expression for `node` that keeps its factors, if a sum can be fused with it."""
        if isinstance(node, ast.Name) and node in self._products:
            return located(ast.Name(self._product_names[self._products[node]], ast.Load()), node)
        if not isinstance(node, ast.BinOp) or not fusion.is_product(node) or _is_literal(node):
            return None
        are_constant = all(_is_literal(each) or self._frozen.holds(each) for each in (node.left, node.right))
        factors = self._expression(node.left), self._expression(node.right)
        return self._call("product", node, *factors, detail=are_constant)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        links = self._links(node)
        return links[0] if len(links) == 1 else self._short_circuit(ast.And(), links, node)

    def _links(self, node: ast.Compare) -> list[ast.expr]:
        """`a < b < c` as `a < b` and `b < c`."""
        links: list[ast.expr] = []
        left = self._expression(node.left)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            name = _array_name(comparator)
            if isinstance(op, ast.In | ast.NotIn) and isinstance(comparator, ast.List | ast.Set):
                comparator = located(ast.Tuple(comparator.elts, ast.Load()), comparator)
            right = again = self._expression(comparator)
            if len(links) + 1 < len(node.ops):
                right, again = self._kept(right)
            if isinstance(op, ast.Is | ast.IsNot):
                links.append(located(ast.Compare(left, [op], [right]), node))
            elif isinstance(op, ast.In | ast.NotIn):
                links.append(
                    self._call("contains", node, left, right, name=name, detail=isinstance(op, ast.In))
                )
            else:
                links.append(self._call("operate", node, left, right, detail=_OPERATORS[type(op)]))
            left = again
        return links

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        values = [self._expression(value) for value in node.values]
        return self._as_merged(node, self._short_circuit(node.op, values, node))

    def _short_circuit(self, op: ast.boolop, values: list[ast.expr], at: ast.expr) -> ast.expr:
        if len(values) == 1:
            return values[0]
        first, again = self._kept(values[0])
        test, rest = self._call("truth", at, first), self._short_circuit(op, values[1:], at)
        return located(
            ast.IfExp(test, rest, again) if isinstance(op, ast.And) else ast.IfExp(test, again, rest), at
        )

    # Tests and loops

    def _test(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.BoolOp):
            node.values = [self._test(value) for value in node.values]
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._test(node.operand)
            return node
        return self._call("truth", node, self._expression(node))

    def _with_test(self, node: ast.If | ast.While | ast.IfExp) -> ast.AST:
        test, node.test = self._test(node.test), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_If = _with_test

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self._with_test(node)
        return self._as_merged(node, node)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        return watch_loop(self._draft, node, loop_state, self._with_test)

    def visit_For(self, node: ast.For) -> ast.stmt:
        name, source = _array_name(node.iter), node.iter
        self.generic_visit(node)
        node.iter = self._call("iterate", source, node.iter, name=name, detail=_nesting(node.target))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        message = [] if node.msg is None else [self._expression(node.msg)]
        fail = self._call("fail", node.test, self._draft.constant(AssertionError), *message)
        node.test, node.msg = located(ast.BoolOp(ast.Or(), [self._test(node.test), fail]), node.test), None
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        error = node.exc or self._draft.constant(RuntimeError)
        parts = [error.func, *map(self._expression, error.args)] if isinstance(error, ast.Call) else [error]
        node.exc = self._call("fail", node, *parts)
        return node

    # Assignments

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target, value = node.targets[0], node.value
        if node in self._product_names:
            node.value = self._named_product(node, value)
        else:
            name, nesting = _array_name(value), _nesting(target)
            node.value = (
                self.visit_Call(value, ast.unparse(target))
                if isinstance(value, ast.Call)
                else self.visit(value)
            )
            if nesting is not None:
                node.value = self._call("unpack", value, node.value, name=name, detail=nesting)
        node.targets = [self._expression(each) for each in node.targets]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        if node.value is None:
            return node
        return self.visit_Assign(located(ast.Assign([node.target], node.value), node))

    def _named_product(self, statement: ast.stmt, value: ast.expr) -> ast.expr:
        product = self._product(value) or self._expression(value)
        saved = ast.NamedExpr(ast.Name(self._product_names[statement], ast.Store()), product)
        return self._call("rounded", value, saved)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        target = node.target
        if isinstance(target, ast.Name):
            old = located(ast.Name(target.id, ast.Load()), target)
            if target in self._products:
                self._products[old] = self._products[target]
            if node in self._product_names:
                value = self._named_product(node, located(ast.BinOp(old, node.op, node.value), node))
            else:
                value = self._binary(node, old, node.op, node.value)
            return [located(ast.Assign([target], value), node)]
        # The array and the index are evaluated once, for both the load and the store.
        assert isinstance(target, ast.Subscript | ast.Attribute)
        name = (_array_name if isinstance(target, ast.Subscript) else _record_name)(target.value)
        owner, owner_again = self._kept(self._expression(target.value))
        key = (
            self._expression(target.slice) if isinstance(target, ast.Subscript) else ast.Constant(target.attr)
        )
        key, key_again = self._kept(located(key, target))
        loaded = _Done(self._call("item", target, owner, key, name=name))
        value = self._binary(node, located(loaded, target), node.op, node.value)
        store = ast.Subscript(self._call("into", target, owner_again, name=name), key_again, ast.Store())
        return [located(ast.Assign([located(store, target)], value), node)]

    def visit__Done(self, node: _Done) -> ast.expr:
        return node.rewritten


class _Done(ast.expr):
    """Holds an expression that is not to be rewritten again."""

    def __init__(self, rewritten: ast.expr) -> None:
        super().__init__()
        self.rewritten = rewritten


def _array_name(node: ast.expr) -> str:
    """The array as the source spells it; for `enumerate(a)`, `a`."""
    if isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Name):
        return _array_name(node.args[0])
    return ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) else ""


def _record_name(node: ast.expr) -> str:
    """`a` for the record `a[i]`."""
    return _array_name(node.value if isinstance(node, ast.Subscript) else node)


def _nesting(target: ast.expr) -> tuple[Any, ...] | None:
    """The shape of the tuples in an assignment's target."""
    return tuple(map(_nesting, target.elts)) if isinstance(target, ast.Tuple | ast.List) else None


def _is_literal(node: ast.expr) -> bool:
    parts = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    return all(isinstance(part, parts) for part in ast.walk(node))
