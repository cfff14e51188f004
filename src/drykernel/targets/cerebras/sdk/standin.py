"""Makes the `cerebras` package ours for a while, whatever is installed or already imported.

Installing imports nothing: a module is loaded when a program asks for it.
"""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType

from drykernel.core.errors import UnsupportedError
from drykernel.core.spans import caller_span

_ROOT = "cerebras"
_PACKAGES = ("cerebras", "cerebras.sdk", "cerebras.sdk.runtime", "cerebras.sdk.debug")
_MODULES = {
    "cerebras.sdk.runtime.sdkruntimepybind": "sdkruntimepybind",
    "cerebras.sdk.runtime.runtime_utils": "sdk_utils",
    "cerebras.sdk.sdk_utils": "sdk_utils",
    "cerebras.sdk.debug.debug_util": "debug_util",
}


class UnsupportedModuleError(UnsupportedError, ImportError):
    """A refusal that a program can take for a missing optional module."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """A refusal that `hasattr` takes for a plain no."""


def _is_ours(name: str) -> bool:
    return name == _ROOT or name.startswith(_ROOT + ".")


class _Finder:
    """Both the finder and the loader of the import system."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not _is_ours(name):
            return None
        if name not in _PACKAGES and name not in _MODULES:
            raise UnsupportedModuleError(f"the module `{name}` is not modelled", caller_span())
        return ModuleSpec(name, self, is_package=name in _PACKAGES)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The import system's blank module will do."""

    def exec_module(self, blank: ModuleType) -> None:
        if blank.__name__ in _MODULES:
            sys.modules[blank.__name__] = importlib.import_module(f".{_MODULES[blank.__name__]}", __package__)


_FINDER = _Finder()


def _take_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_ours(name)}


class _Installation:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._displaced: dict[str, ModuleType] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._displaced = _take_modules()
                sys.meta_path.insert(0, _FINDER)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0 and not sys.is_finalizing():
                sys.meta_path.remove(_FINDER)
                _take_modules()
                sys.modules.update(self._displaced)


_installation = _Installation()


def installed() -> AbstractContextManager[None]:
    """Inside, `cerebras` and its submodules are ours. It nests, and leaving restores what was there."""
    return _installation
