"""Makes a vendor's Python package ours for a while, whatever is installed or already imported.

Installing imports nothing: a module is loaded when a program asks for it.
"""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from drykernel.core.errors import UnsupportedError
from drykernel.core.spans import caller_span


class UnsupportedModuleError(UnsupportedError, ImportError):
    """A refusal that a program can take for a missing optional module."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """A refusal that `hasattr` takes for a plain no."""


class PackageStandIn:
    """A context manager that nests, and on leaving restores what was there.

    To the import system it is both finder and loader. `modules` gives our module for each of the
    vendor's, and `packages` are empty ones on the way to them. Any other under `root` is refused.
    """

    def __init__(self, root: str, modules: Mapping[str, str], packages: Collection[str] = ()) -> None:
        self._root, self._modules, self._packages = root, modules, packages
        self._lock = threading.Lock()
        self._depth = 0
        self._displaced: dict[str, ModuleType] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._displaced = self._take_modules()
                sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0 and not sys.is_finalizing():
                sys.meta_path.remove(self)
                self._take_modules()
                sys.modules.update(self._displaced)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not self._is_ours(name):
            return None
        if name not in self._packages and name not in self._modules:
            raise UnsupportedModuleError(f"the module `{name}` is not modelled", caller_span())
        return ModuleSpec(name, self, is_package=name in self._packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The import system's blank module will do."""

    def exec_module(self, blank: ModuleType) -> None:
        if blank.__name__ in self._modules:
            sys.modules[blank.__name__] = importlib.import_module(self._modules[blank.__name__])

    def _is_ours(self, name: str) -> bool:
        return name.partition(".")[0] == self._root

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if self._is_ours(name)}
