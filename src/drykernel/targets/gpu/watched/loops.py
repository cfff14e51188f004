"""Tells the machine the state of each `while` loop, so that it can tell spinning from slow progress.

The state must hold all that can change what the loop does. Holding more only delays the verdict, so that is
the way it errs. A counter that nothing in the loop looks at is left out.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType

from drykernel import _native
from drykernel.core.sites import Site, site_number
from drykernel.targets.gpu.watched.source import Draft, located

ITERATIONS_PER_REPORT = 64

Path = tuple[str, ...]
"""A variable and the attributes taken of it: `("time", "sleep")`."""
Fingerprint = Callable[[FrameType, tuple[Path, ...]], object]
"""Gives a hashable value that is equal whenever the frame's variables are."""


@dataclass(frozen=True, eq=False)
class Loop:
    site: int
    paths: tuple[Path, ...]
    fingerprint: Fingerprint

    def enter(self) -> LoopRun:
        return LoopRun(self)


class LoopRun:
    __slots__ = ("_iterations", "_loop", "_watch")

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._iterations = 0
        self._watch = _native.gpu.thread.LoopWatch()

    def step(self) -> None:
        self._iterations += 1
        if self._iterations % ITERATIONS_PER_REPORT == 0:
            loop = self._loop
            # By its text, because Python gives -1 and -2 one hash.
            state = hash(repr(loop.fingerprint(sys._getframe(1), loop.paths)))
            _native.gpu.thread.loop(loop.site, self._watch, state % 2**64)

    def __repr__(self) -> str:
        return f"<iteration {self._iterations}>"


def watch_loop(
    draft: Draft, node: ast.While, fingerprint: Fingerprint, edit: Callable[[ast.While], object]
) -> list[ast.stmt]:
    """The statements that replace `node`. `edit` makes the caller's own changes inside it."""
    loop = Loop(site_number(Site(draft.span(node.test))), influencing_paths(node), fingerprint)
    test, first = node.test, node.body[0]
    edit(node)
    variable = f".loop{node.lineno}"  # No identifier, so that it hides none of the user's.
    enter = ast.Assign([ast.Name(variable, ast.Store())], draft.call(loop, "enter", at=test))
    step = ast.Expr(ast.Call(ast.Attribute(ast.Name(variable, ast.Load()), "step", ast.Load()), [], []))
    node.body.insert(0, located(step, _start_of(first)))
    return [located(enter, _start_of(node)), node]


def _start_of(node: ast.stmt) -> ast.stmt:
    line, column = node.lineno, node.col_offset
    return ast.Pass(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column)


def influencing_paths(loop: ast.While) -> tuple[Path, ...]:
    """The variables that reach the loop's branches, subscripts, stores or calls."""
    influencing: set[Path] = set()
    feeds: list[tuple[str, set[Path]]] = []

    def visit(node: ast.AST) -> None:
        target = _only_variable_assigned(node)
        if target is not None and isinstance(node, ast.Assign | ast.AugAssign) and _is_arithmetic(node.value):
            feeds.append((target, set(paths_in(node.value))))
        elif isinstance(node, ast.expr):
            influencing.update(paths_in(node))
        else:
            for child in ast.iter_child_nodes(node):
                visit(child)

    for part in (loop.test, *loop.body):
        visit(part)
    while True:
        names = {path[0] for path in influencing}
        more = {path for target, sources in feeds if target in names for path in sources} - influencing
        if not more:
            return tuple(sorted(influencing))
        influencing |= more


def _only_variable_assigned(node: ast.AST) -> str | None:
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return targets[0].id if len(targets) == 1 and isinstance(targets[0], ast.Name) else None


def _is_arithmetic(node: ast.expr) -> bool:
    parts = (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.expr_context)
    return all(isinstance(part, parts) for part in ast.walk(node))


def paths_in(node: ast.AST) -> Iterator[Path]:
    """The variables that an expression reads."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        if attributes or isinstance(node.ctx, ast.Load):
            yield (node.id, *attributes)
    else:
        for child in ast.iter_child_nodes(node):
            yield from paths_in(child)
