"""The objects that programs see for functions that exist only in kernels. Cheap to import."""

from __future__ import annotations

import functools
from typing import NoReturn

INTRINSICS = ("brev", "cbrt", "clz", "ffs", "fma", "popc")
HINTED_LOADS = ("ldca", "ldcg", "ldcs", "ldcv", "ldlu")
HINTED_STORES = ("stcg", "stcs", "stwb", "stwt")

VECTOR_LENGTHS = (1, 2, 3, 4)
VECTOR_ALIASES = {
    "int8": ("char",),
    "int16": ("short",),
    "int32": ("int",),
    "int64": ("long", "longlong"),
    "uint8": ("uchar",),
    "uint16": ("ushort",),
    "uint32": ("uint",),
    "uint64": ("ulong", "ulonglong"),
    "float32": ("float",),
    "float64": ("double",),
}


class LibraryFunction:
    """`cuda.<path>`. There is one object for each path, which `function` returns."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.__name__ = path.rpartition(".")[2]
        self.accesses_memory = path in HINTED_LOADS + HINTED_STORES
        self.aliases: list[str] = []

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(f"{self!r} can be called only in a kernel or a device function")

    def __repr__(self) -> str:
        return f"cuda.{self.path}"

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return function, (self.path,)


@functools.cache
def function(path: str) -> LibraryFunction:
    return LibraryFunction(path)


def vector_constructors() -> dict[str, LibraryFunction]:
    """Every constructor under each of its names, such as `float32x4` and `float4`."""
    constructors = {}
    for element, aliases in VECTOR_ALIASES.items():
        for length in VECTOR_LENGTHS:
            constructor = function(f"{element}x{length}")
            constructor.aliases = [f"{alias}{length}" for alias in aliases]
            constructors.update(dict.fromkeys([constructor.path, *constructor.aliases], constructor))
    return constructors
