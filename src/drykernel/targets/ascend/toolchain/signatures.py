"""Reads the names of a kernel's parameters from the source, so that reports can call buffers by them."""

from __future__ import annotations

import re

_NAMED = re.compile(r"[\w>*&][\s*&]+([A-Za-z_]\w*)\s*(?:\[\w*\]\s*)?(?:=.*)?$", re.DOTALL)


def parameter_names(text: str, kernel: str, count: int) -> list[str]:
    """Empty names where the text, which has no comments, does not give them."""
    name = re.escape(kernel.partition("<")[0].rpartition("::")[2].strip("( )"))
    declarations = re.finditer(rf"\b__global__\b[^;{{}}]*?\b{name}\s*\(([^;{{}}]*)\)\s*([;{{])", text)
    for declaration in sorted(declarations, key=lambda each: each[2] != "{"):
        parameters = declaration[1]
        while (flatter := re.sub(r"<[^<>]*>|\([^()]*\)", " ", parameters)) != parameters:
            parameters = flatter
        names = [match[1] if (match := _NAMED.search(each.strip())) else "" for each in parameters.split(",")]
        if len(names) >= count:
            return names[:count]
    return [""] * count
