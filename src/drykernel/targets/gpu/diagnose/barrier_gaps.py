"""Where a block barrier would part two accesses. Races that one barrier would mend have one cause."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace

from drykernel.core.spans import Span
from drykernel.targets.gpu.diagnose.source import Level, barrier_lines, nesting

_EVERYONE = "where every thread of the block reaches it"


@dataclass(frozen=True)
class Gap:
    """Anywhere after statement `after` and before statement `before` of a level's body.

    A `before` past the body's end stands for the start of the loop's next round.
    """

    level: Level
    after: int
    before: int

    def shared_with(self, other: Gap) -> Gap | None:
        after, before = max(self.after, other.after), min(self.before, other.before)
        if self.level.body is not other.level.body or after >= before:
            return None
        return replace(self, after=after, before=before)

    @property
    def advice(self) -> str:
        body, parent = self.level.body, self.level.parent
        last = body[self.after]
        where = f"after line {last.end_lineno}"
        if self.before == len(body) and isinstance(parent, ast.For | ast.While):
            where = f"at the end of each round of the loop on line {parent.lineno}"
        if isinstance(last, ast.If):
            where += ", outside the `if`"
        elif isinstance(last, ast.For | ast.While):
            where += f", after the loop on line {last.lineno}"
        if isinstance(parent, ast.If):
            where += f"; every thread must reach it, so split the `if` on line {parent.lineno} around it"
        return f"call `cuda.syncthreads()` {where}"


def gap_between(first: Span | None, second: Span | None) -> Gap | None:
    """None if the source does not show one place that lacks a barrier."""
    pairs = zip(nesting(first), nesting(second), strict=False)
    common = [(one, other) for one, other in pairs if one.body is other.body]
    if first is None or second is None or not common:
        return None
    level = common[-1][0]
    low, high = sorted(each.position for each in common[-1])
    top, bottom = sorted((first.line, second.line))
    if low < high and not any(top <= line <= bottom for line in barrier_lines(level.parent)):
        return Gap(level, low, high)

    # Within one round they are parted, or are one statement. That leaves the way round a loop.
    loops = [pair for pair in common if pair[0].in_loop]
    if not loops or not (low == high or any(map(_is_barrier, level.body[low:high]))):
        return None
    loop = loops[-1][0]
    if any(not top < line < bottom for line in barrier_lines(loop.parent)):
        return None
    return Gap(loop, max(each.position for each in loops[-1]), len(loop.body))


def barrier_advice(first: Span | None, second: Span | None, gap: Gap | None) -> str:
    if first is None or second is None or (first.file, first.line) != (second.file, second.line):
        return gap.advice if gap else f"call `cuda.syncthreads()` between the two, {_EVERYONE}"
    in_steps = "read into a variable, call `cuda.syncthreads()`, and only then write"
    if gap is None:
        return f"let all threads {in_steps}"
    return f"{gap.advice}; if one round also reads what it writes, {in_steps}"


def _is_barrier(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr | ast.Assign) and bool(barrier_lines(statement))
