"""Parsing the user's Python."""

import ast
import gc
from typing import Literal, overload


@overload
def parse_python(text: str | bytes) -> ast.Module: ...
@overload
def parse_python(text: str | bytes, mode: Literal["eval"]) -> ast.Expression: ...
def parse_python(text: str | bytes, mode: str = "exec") -> ast.AST:
    """As `ast.parse`, but safe while frames are traced.

    CPython 3.11's parser is not re-entrant. A collection inside it runs finalizers, and a tracer that
    parses their source in turn ends the outer parse with a SystemError.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(text, mode=mode)
    finally:
        if collecting:
            gc.enable()
