"""What the host's source calls a buffer, read off the line that creates it."""

from __future__ import annotations

import linecache
import re

from drykernel.core.spans import Span

_ASSIGNED = re.compile(r"(?<![\w.>])(\w+)\s*=\s*(?:[\w:]*(?:Buffer::create|CreateBuffer)\(|ttnn\.)")


def variable_at(span: Span | None) -> str:
    """The plain variable that the statement assigns the call's result to, or ""."""
    if span is None:
        return ""
    before, line = (linecache.getline(span.file, number) for number in (span.line - 1, span.line))
    found = _ASSIGNED.findall(before + line if before.rstrip().endswith("=") else line)
    return found[0] if len(found) == 1 and "generic_op" not in line else ""
