"""Says what the wrong values are, when the data shows it.

A few failures suggest a cause; it is offered only after it has been checked against every failure.
Two faults at once are therefore mostly left unexplained, and the map has to speak for them.
"""

from __future__ import annotations

from collections.abc import Callable

from drykernel.oracle.diagnosis import arithmetic, blocks, fills, order
from drykernel.oracle.diagnosis.evidence import Evidence
from drykernel.oracle.judging import Rule
from drykernel.oracle.values import Values

# The more specific first: a transposed array is also a permutation.
_SUSPECTS: tuple[Callable[[Evidence], str | None], ...] = (
    fills.unwritten,
    order.other_layout,
    blocks.moved_blocks,
    arithmetic.other_format,
    arithmetic.lost_precision,
    arithmetic.scaled,
    order.shifted,
    fills.constant,
    order.permuted,
    fills.wrong_region,
)


def causes_of(
    actual: Values, expected: Values, rule: Rule, progress: Callable[[str, int, int], None] | None = None
) -> list[str]:
    """The arrays must differ."""
    evidence = Evidence(actual, expected, rule, progress)
    cause = next(filter(None, (suspect(evidence) for suspect in _SUSPECTS)), None)
    return [cause] if cause else []
