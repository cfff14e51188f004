"""Small pieces of English that findings share."""

import os
from collections.abc import Sequence

from drykernel.core.spans import Span


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def place(span: Span) -> str:
    return f"{os.path.basename(span.file)}:{span.line}"


def subscripted(name: str, index: Sequence[object]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if len(index) else name
