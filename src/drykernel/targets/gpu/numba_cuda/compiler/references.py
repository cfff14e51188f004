"""The globals and closure variables that a function refers to, which compiling it freezes."""

from __future__ import annotations

import builtins
import dis
import functools
import hashlib
import weakref
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType

import numpy as np

UNBOUND = object()
MAX_ARRAY_BYTES = 1024**2
"""A larger array is not read: it could not be a kernel's constant."""

_first_seen: weakref.WeakKeyDictionary[FunctionType, list[object]] = weakref.WeakKeyDictionary()


@functools.lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> tuple[str, ...]:
    names = {
        step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.update(_global_names(constant))
    return tuple(sorted(names))


def cell_values(function: FunctionType) -> list[object]:
    def content(cell: CellType) -> object:
        try:
            return cell.cell_contents
        except ValueError:
            return UNBOUND

    return [content(cell) for cell in function.__closure__ or ()]


def values(function: FunctionType) -> list[object]:
    """What the function's globals and closure variables are bound to now."""
    names = _global_names(function.__code__)
    found = [function.__globals__.get(name, getattr(builtins, name, UNBOUND)) for name in names]
    return found + cell_values(function)


def are_unchanged(function: FunctionType) -> bool:
    """Whether they are as they were when this was first asked."""
    names = function.__code__.co_names
    now = [part for value in values(function) for part in _settled(value, names, set())]
    before = _first_seen.setdefault(function, now)
    return len(before) == len(now) and all(map(_is_same, before, now))


def _settled(value: object, names: tuple[str, ...], modules: set[str]) -> Iterator[object]:
    """A form of `value` that later changes do not reach, and that keeps nothing alive."""
    if isinstance(value, np.ndarray) and value.nbytes <= MAX_ARRAY_BYTES:
        yield hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple):
        for item in value:
            yield from _settled(item, names, modules)
    elif isinstance(value, ModuleType) and value.__name__ not in modules:
        yield value.__name__
        # Libraries fill their modules in lazily, and are keyed by version.
        if value.__name__.partition(".")[0] not in ("numba", "numpy", "drykernel"):
            for name in names:
                yield from _settled(vars(value).get(name), names, modules | {value.__name__})
    elif isinstance(value, int | float | complex | str | np.number):
        yield repr((type(value), value))
    else:
        try:
            yield weakref.ref(value)
        except TypeError:
            yield value


def _is_same(before: object, now: object) -> bool:
    return before is now or (isinstance(before, str | bytes) and type(now) is type(before) and before == now)


def frozen_copy(function: FunctionType) -> FunctionType:
    def frozen(value: object) -> object:
        return value.copy(order="K") if type(value) is np.ndarray else value

    names = ("__name__", *_global_names(function.__code__))
    scope = {name: frozen(function.__globals__[name]) for name in names if name in function.__globals__}
    closure = tuple(
        CellType() if value is UNBOUND else CellType(frozen(value)) for value in cell_values(function)
    )
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
