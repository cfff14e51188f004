"""Makes `numba.cuda` ours for a while, whatever is installed or already imported.

Installing imports nothing: the modules of `names` are built when a program asks for them, and each of
their names is looked up at its first use.
"""

from __future__ import annotations

import functools
import importlib
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from drykernel.core.spans import caller_span
from drykernel.core.standins import UnsupportedAttributeError, UnsupportedModuleError
from drykernel.targets.gpu.numba_cuda import names

_ROOT = "numba.cuda"
_UFUNC_BUILDERS = {"Vectorize": "CUDAVectorize", "GUVectorize": "CUDAGUFuncVectorize"}


class Refused:
    """A name that can be imported and passed around, but refuses to be used."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}, which is not modelled>"

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        from drykernel.targets.gpu.numba_cuda.host.settings import refuse

        raise refuse(f"`{self.name}`")

    def __mro_entries__(self, bases: object) -> NoReturn:
        self()

    def __getattr__(self, member: str) -> NoReturn:
        raise UnsupportedAttributeError(f"`{self.name}` is not modelled", caller_span())


def _load(reference: str) -> Any:
    module, attribute, key, *_ = *reference.split(":"), "", ""
    loaded = importlib.import_module(module, __package__)
    value: Any = getattr(loaded, attribute) if attribute else loaded
    return value[key] if key else value


@functools.cache
def _provided_modules() -> dict[str, str]:
    return {name: target for provider in names.MODULE_TABLES for name, target in _load(provider).items()}


def _is_module(path: str) -> bool:
    return path in names.FACADES or path in names.ALIASES or path in _provided_modules()


def _public(path: str) -> str:
    return f"{_ROOT}.{path}".rstrip(".")


@functools.cache
def module(path: str = "") -> ModuleType:
    """Our `numba.cuda.<path>`. It is the same object in every run of a process."""
    if path not in names.FACADES:
        alias: ModuleType = _load(names.ALIASES.get(path) or _provided_modules()[path])
        return alias
    facade = ModuleType(_public(path), f"drykernel's stand-in for `{_public(path)}`.")
    facade.__path__ = []
    facade.__package__ = facade.__name__
    facade.__spec__ = ModuleSpec(facade.__name__, _FINDER, is_package=True)  # type: ignore[arg-type]

    def look_up(name: str) -> object:
        value = _look_up(path, name)
        setattr(facade, name, value)
        return value

    vars(facade).update(__getattr__=look_up, __dir__=lambda: _listed(path))
    return facade


def _look_up(path: str, name: str) -> object:
    facade, member = names.FACADES[path], f"{path}.{name}".lstrip(".")
    if name == "__all__":
        return [listed for listed in _listed(path) if listed != "bool"]
    if name in facade.values:
        return facade.values[name]
    if name in facade.names:
        return _load(facade.names[name])
    if name in facade.refused:
        return Refused(_public(member))
    if not name.startswith("__"):
        for table in facade.tables:
            if name in _load(table):
                return _load(table)[name]
        member = names.SHORTCUTS.get(member, member)
        if _is_module(member):
            return module(member)
        if facade.fallback and hasattr(_load(facade.fallback), name):
            return getattr(_load(facade.fallback), name)
        if path or name in names.INTERNAL_MODULES:
            raise UnsupportedAttributeError(f"`{_public(member)}` is not modelled", caller_span())
    raise AttributeError(f"module {_public(path)!r} has no attribute {name!r}")


def _listed(path: str) -> list[str]:
    facade = names.FACADES[path]
    listed = {*facade.values, *facade.names, *(name for table in facade.tables for name in _load(table))}
    if facade.fallback:
        fallback = _load(facade.fallback)
        listed.update(getattr(fallback, "__all__", None) or dir(fallback))
    return sorted(name for name in listed if not name.startswith("_"))


class _Finder:
    """Both the finder and the loader of the import system."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not _is_ours(name):
            return None
        inner = name[len(_ROOT) + 1 :]
        if _is_module(inner):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if inner.partition(".")[0] in names.INTERNAL_MODULES:
            raise UnsupportedModuleError(f"the module `{name}` is not modelled", caller_span())
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """The import system's blank module will do until `exec_module` replaces it."""

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = module(blank.__name__[len(_ROOT) + 1 :])


_FINDER = _Finder()


def _is_ours(name: str) -> bool:
    return name == _ROOT or name.startswith(_ROOT + ".")


class _Bindings:
    """Every place where an imported `numba.cuda` has left itself. Making one empties those places."""

    def __init__(self) -> None:
        self.modules = {name: sys.modules.pop(name) for name in list(sys.modules) if _is_ours(name)}
        self.attribute = vars(sys.modules["numba"]).pop("cuda", None) if "numba" in sys.modules else None
        self.builders = []
        # Numba loads the builders of `target="cuda"` ufuncs once, and then forgets how to.
        decorators = sys.modules.get("numba.np.ufunc.decorators")
        for kind, builder in _UFUNC_BUILDERS.items() if decorators else ():
            registry = getattr(decorators, kind).target_registry
            if "cuda" not in registry.ondemand:
                self.builders.append((registry, registry.pop("cuda")))
                registry.ondemand["cuda"] = functools.partial(_load, f"{_ROOT}.vectorizers:{builder}")

    def restore(self) -> None:
        sys.modules.update(self.modules)
        if self.attribute is not None:
            vars(sys.modules["numba"])["cuda"] = self.attribute
        for registry, builder in self.builders:
            del registry.ondemand["cuda"]
            registry["cuda"] = builder


class _Installation:
    """Not a generator, whose finalizer would run at the exit of a process that never leaves it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._displaced: _Bindings | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._displaced is None:
                self._displaced = _Bindings()
                sys.meta_path.insert(0, _FINDER)
                if _ROOT in self._displaced.modules:
                    # Code that has imported it before may now spell it `numba.cuda` with no new import.
                    importlib.import_module(_ROOT)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0 and self._displaced is not None and not sys.is_finalizing():
                sys.meta_path.remove(_FINDER)
                _Bindings()
                self._displaced.restore()
                self._displaced = None


_installation = _Installation()


def installed() -> AbstractContextManager[None]:
    """Inside, `numba.cuda` and its submodules are ours. It nests, and leaving restores what was there."""
    return _installation
