"""The globals and closure variables of a kernel and its callees, as they were when it was compiled."""

from __future__ import annotations

import ast
import builtins
import dis
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from drykernel.targets.gpu.numba_cuda.host.arrays import as_device_array
from drykernel.targets.gpu.numba_cuda.interpreter.values import like_tuple, normalized
from drykernel.targets.gpu.watched.loops import Path, paths_in
from drykernel.targets.gpu.watched.source import codes_within


class Frozen:
    """What one function reads from outside itself. `known` gathers that of its callees too."""

    UNKNOWN: Any = object()

    def __init__(self, function: FunctionType, known: dict[FunctionType, Frozen]) -> None:
        known[function] = self
        self.function = function
        self.known = known
        self._host_values: dict[Path, Any] = {}
        self._values: dict[Path, Any] = {}
        codes = list(codes_within(function.__code__))
        self._locals = {name for code in codes for name in (*code.co_varnames, *code.co_cellvars)}
        scope = {**vars(builtins), **function.__globals__}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if cell != CellType():
                scope[name] = cell.cell_contents
        for name, *attributes in _outer_paths(codes):
            if name in scope:
                self._follow((name,), scope[name], attributes)

    def _follow(self, path: Path, value: Any, attributes: list[str]) -> None:
        if path not in self._values:
            self._host_values[path], self._values[path] = value, self._on_device(value)
        if attributes and isinstance(value, ModuleType) and hasattr(value, attributes[0]):
            self._follow((*path, attributes[0]), getattr(value, attributes[0]), attributes[1:])

    def _on_device(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return like_tuple(value, map(self._on_device, value))
        if (live := as_device_array(value)) is not None:
            return live.array
        if isinstance(value, np.ndarray | np.void):
            value = value.copy("K")
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        if (callee := python_function(value)) is not None and callee not in self.known:
            if callee in _declared:
                self.known.update(_declared[callee].known | self.known)
            else:
                Frozen(callee, self.known)
        return normalized(value)

    def value_of(self, node: ast.expr) -> Any:
        """The value of a global, or of an attribute of a module; else `UNKNOWN`."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name) or root.id in self._locals:
            return self.UNKNOWN
        return self._values.get(next(paths_in(node), ()), self.UNKNOWN)

    def holds(self, node: ast.expr) -> bool:
        return self.value_of(node) is not self.UNKNOWN

    def bind(self, code: CodeType, *, for_compiler: bool = False) -> FunctionType:
        """A function that runs `code`, an edit of the original's, on these values."""
        values = self._host_values if for_compiler else self._values
        names = {path[0]: value for path, value in values.items() if len(path) == 1}
        # A recursive function with a signature is frozen before its own name is bound.
        live = zip(code.co_freevars, self.function.__closure__ or (), strict=True)
        cells = tuple(CellType(names.pop(name)) if name in names else cell for name, cell in live)
        scope = {**self.function.__globals__, **names}
        if not for_compiler:
            scope[_MARK] = True
        return FunctionType(code, scope, code.co_name, self.function.__defaults__, cells)


_MARK = ".interpreted"
_declared: dict[FunctionType, Frozen] = {}


def freeze(function: FunctionType) -> None:
    """Take the values now, for a function that is compiled where it is decorated with a signature."""
    _declared[function] = Frozen(function, {})


def frozen_kernel(function: FunctionType) -> Frozen:
    return _declared.get(function) or Frozen(function, {})


def is_interpreted(function: object) -> bool:
    """Whether this is rewritten code, as a function defined inside a kernel is."""
    return isinstance(function, FunctionType) and _MARK in function.__globals__


def python_function(value: object) -> FunctionType | None:
    """The source of a device function or of an `@njit` function."""
    function = getattr(value, "py_func", None) if callable(value) else None
    return function if isinstance(function, FunctionType) else None


def _outer_paths(codes: list[CodeType]) -> list[list[str]]:
    paths: list[list[str]] = []
    for code in codes:
        path: list[str] = []
        for step in dis.get_instructions(code):
            is_free = step.opname == "LOAD_DEREF" and step.argval in codes[0].co_freevars
            if step.opname == "LOAD_GLOBAL" or is_free:
                path = [step.argval]
                paths.append(path)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path.append(step.argval)
            elif step.opname != "EXTENDED_ARG":
                path = []
    return paths
