"""The state of a plain kernel's `while` loop.

Whatever may hide state of its own (a random generator, a clock, an iterator) makes each state a new one, so
such a loop is never called endless.
"""

from __future__ import annotations

import builtins
import itertools
import math
import time
from types import FrameType, FunctionType, ModuleType

import numpy as np

from drykernel.core.spans import is_user_file
from drykernel.targets.gpu.plain.arrays import WatchedArray
from drykernel.targets.gpu.plain.slots import StandIn
from drykernel.targets.gpu.watched.loops import Path
from drykernel.targets.gpu.watched.source import codes_within

_VALUES = (float, complex, str, bytes, range, type(None), np.number, np.bool_)
_WITH_STATE = ("breakpoint", "eval", "exec", "globals", "input", "locals", "open")
_STATELESS = {
    id(function)
    for module in (builtins, math)
    for name, function in vars(module).items()
    if callable(function) and name not in _WITH_STATE
} | {id(time.sleep), id(math)}
_MAX_PARTS = 2000
_fresh = itertools.count()


def fingerprint(frame: FrameType, paths: tuple[Path, ...]) -> object:
    scopes = (frame.f_locals, frame.f_globals, frame.f_builtins)
    pending: list[object] = []
    for name, *attributes in paths:
        value = next((scope[name] for scope in scopes if name in scope), None)
        while attributes and isinstance(value, ModuleType):
            value = getattr(value, attributes.pop(0), None)
        pending.append(value)
    state: list[object] = []
    seen: set[int] = set()
    for value in pending:
        if type(value) is WatchedArray:
            state.append((value._address, value.shape))
        elif isinstance(value, StandIn):
            state.append((id(value._original), len(value._original)))
        elif id(value) in _STATELESS or id(value) in seen:
            state.append(id(value))
        elif isinstance(value, int):
            state.append(hex(value))
        elif isinstance(value, _VALUES):
            state.append(value)
        else:
            seen.add(id(value))
            parts = _parts(value)
            if parts is None or len(pending) + len(parts) > _MAX_PARTS:
                return next(_fresh)
            state.append((len(parts),))
            pending.extend(parts)
    return state


def _parts(value: object) -> list[object] | None:
    """All that `value` holds, or None if that cannot be known."""
    if isinstance(value, list | tuple | set | frozenset):
        return list(itertools.islice(value, _MAX_PARTS + 1))
    if isinstance(value, dict):
        return list(itertools.islice(value.items(), _MAX_PARTS + 1))
    if isinstance(value, FunctionType) and is_user_file(value.__code__.co_filename):
        names = [name for code in codes_within(value.__code__) for name in code.co_names]
        if value.__dict__ or any(name in _WITH_STATE for name in names):
            return None
        try:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
        except ValueError:
            return None
        return [*(value.__globals__.get(name) for name in names), *cells, value.__defaults__]
    return None
