"""Finds the products that the compiler fuses with a sum: those that reach it within one basic block."""

from __future__ import annotations

import ast
from collections.abc import Iterator

_STRAIGHT = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return, ast.Pass)


def is_product(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Mult)


def branches(node: ast.AST) -> bool:
    """Whether evaluating `node` ends the basic block."""
    return any(
        isinstance(part, ast.IfExp | ast.BoolOp) or (isinstance(part, ast.Compare) and len(part.ops) > 1)
        for part in ast.walk(node)
    )


def named_products(function: ast.FunctionDef) -> dict[ast.Name, ast.stmt]:
    """Maps each use of a variable to the statement `t = a * b` that it can be fused with.

    The compiler keeps a variable in a register only if no other block uses that assignment.
    """
    found: dict[ast.Name, ast.stmt] = {}
    for run in _runs(function):
        for number, statement in enumerate(run):
            target = assigned_name(statement)
            product = statement.value if isinstance(statement, ast.Assign) else statement
            if target is None or not is_product(product):
                continue
            uses: list[ast.Name] = []
            for later in run[number + 1 :]:
                uses += _reads(later, target.id)
                if _overwrites(later, target.id):
                    break
            else:
                if _is_read_on_entry(function, target.id):
                    continue
            found.update(dict.fromkeys(uses, statement))
    return found


def assigned_name(statement: ast.stmt) -> ast.Name | None:
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    return targets[0] if len(targets) == 1 and isinstance(targets[0], ast.Name) else None


def _runs(function: ast.FunctionDef) -> Iterator[list[ast.stmt]]:
    """The stretches of statements with no jump in them."""
    for node in ast.walk(function):
        for body in (getattr(node, "body", None), getattr(node, "orelse", None)):
            run: list[ast.stmt] = []
            for statement in body if isinstance(body, list) else ():
                if isinstance(statement, _STRAIGHT) and not branches(statement):
                    run.append(statement)
                    continue
                if isinstance(statement, ast.If) and not branches(statement.test):
                    run.append(ast.Expr(statement.test))
                yield run
                run = []
            yield run


def _reads(node: ast.AST, name: str) -> list[ast.Name]:
    parts = list(ast.walk(node))
    updated = [part.target for part in parts if isinstance(part, ast.AugAssign)]
    named = [part for part in parts if isinstance(part, ast.Name) and part.id == name]
    return [part for part in named if isinstance(part.ctx, ast.Load) or part in updated]


def _overwrites(statement: ast.stmt, name: str) -> bool:
    names = (part for part in ast.walk(statement) if isinstance(part, ast.Name))
    return any(part.id == name and isinstance(part.ctx, ast.Store) for part in names)


def _is_read_on_entry(function: ast.FunctionDef, name: str) -> bool:
    """Whether some block reads the variable before it assigns it."""
    outside = set(_reads(function, name))
    for run in _runs(function):
        assigned = False
        for statement in run:
            if assigned:
                outside.difference_update(_reads(statement, name))
            assigned = assigned or _overwrites(statement, name)
    return bool(outside)
