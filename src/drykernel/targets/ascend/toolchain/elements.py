"""The element types of a launch's pointer arguments, from the name of the type that packs them."""

from __future__ import annotations

import functools

from drykernel._native.cxx import demangled

_FORMATS = {
    "float": "float32",
    "drykernel::ascend::Float16<10>": "float16",
    "drykernel::ascend::Float16<7>": "bfloat16",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    "long": "int64",
    "unsigned long": "uint64",
    "signed char": "int8",
}


@functools.cache
def element_formats(mangled: str) -> tuple[str | None, ...]:
    """For each argument. None unless it points to numbers; `uint8_t *` is how untyped memory is passed."""
    arguments, depth = [""], 0
    for character in demangled(mangled).partition("<")[2].removesuffix(">") if mangled else "":
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character
    spelt = (each.replace(" const", "").replace(" volatile", "").strip() for each in arguments)
    return tuple(_FORMATS.get(each[:-1].strip()) if each.endswith("*") else None for each in spelt)
