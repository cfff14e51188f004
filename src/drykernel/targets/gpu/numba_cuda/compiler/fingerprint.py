"""The key of a kernel in the disk cache: a digest of everything that its machine code depends on.

The user's functions are taken by content, with all that they refer to. Python, NumPy, Numba and drykernel are
taken by version. A kernel that reaches anything else has no key, and is compiled in every run.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import datamodel, dispatcher, extending, imputils, types
from numba.core.typing import templates

import drykernel
from drykernel import _native
from drykernel.core.spans import is_user_file
from drykernel.targets.gpu.numba_cuda import intrinsics
from drykernel.targets.gpu.numba_cuda.compiler import loader, references, registry
from drykernel.targets.gpu.numba_cuda.compiler.functions import ArgTypes, DeviceFunction, device_function
from drykernel.targets.gpu.numba_cuda.library.stubs import LibraryFunction

_ATOMS = (type(None), type(...), bool, int, str, bytes, range, slice)
_VERSIONED = (
    "numba",
    "numpy",
    "llvmlite",
    "ml_dtypes",
    "drykernel",
    "math",
    "cmath",
    "operator",
    "_operator",
)
# An overload is ordinary Python that runs during compilation. Through these it could depend on anything.
_IMPURE = ("open", "eval", "exec", "input", "globals", "vars", "id", "hash", "__import__")
# Settings that ask for what only a compilation prints.
_COMPILER_OUTPUT = ("DUMP_BYTECODE", "DUMP_CFG", "DUMP_IR", "DUMP_LLVM", "ALWAYS_WARN_UNINIT_VAR")


class _Unkeyable(Exception):
    pass


class Fingerprint:
    def __init__(self) -> None:
        self.key = ""
        self._digest = hashlib.sha256(_environment())
        self._seen: dict[int, tuple[int, object]] = {}
        self._names: set[str] = set()
        self._modules: list[ModuleType] = []
        self._functions: list[DeviceFunction] = []

    @classmethod
    def of(cls, function: DeviceFunction, argument_types: ArgTypes) -> Fingerprint | None:
        if any(getattr(numba.config, name) for name in _COMPILER_OUTPUT):
            return None
        self = cls()
        try:
            self._add(function, argument_types, *user_extensions())
            self._add_module_attributes()
        except (_Unkeyable, RecursionError):
            return None
        self.key = self._digest.hexdigest()
        return self

    def freeze(self, compiled: Sequence[tuple[str, str]]) -> None:
        """After a hit, pin the globals of the functions that a compilation would have pinned."""
        for function in self._functions:
            for identity, argument_types in compiled:
                if identity == function.identity:
                    function.frozen.setdefault(argument_types, references.frozen_copy(function.py_func))

    def _text(self, *parts: object) -> None:
        self._digest.update(repr(parts).encode(errors="surrogatepass"))

    def _add(self, *values: Any) -> None:
        for value in values:
            self._text(type(value).__module__, type(value).__qualname__)
            if not self._add_data(value):
                # Functions and modules may refer to each other, and to themselves.
                is_new = id(value) not in self._seen
                self._text(self._seen.setdefault(id(value), (len(self._seen), value))[0])
                if is_new:
                    self._add_object(value)

    def _add_data(self, value: Any) -> bool:
        if isinstance(value, enum.Enum):
            self._add(type(value), value.name)
        elif isinstance(value, np.ndarray | np.generic | float | complex):
            array = np.asarray(value)
            if array.dtype.hasobject or array.nbytes > references.MAX_ARRAY_BYTES:
                raise _Unkeyable
            self._text(array.dtype, array.shape, array.strides, array.tobytes())
        elif isinstance(value, (*_ATOMS, np.dtype, intrinsics.Token, LibraryFunction)):
            self._text(value)
        elif isinstance(value, tuple | list):
            self._text(len(value), getattr(value, "_fields", ()))
            self._add(*value)
        elif isinstance(value, frozenset):
            self._add(sorted(value, key=repr))
        elif type(value) is dict:
            self._add(list(value.items()))
        elif isinstance(value, types.Type):
            self._add_type(value)
        else:
            return False
        return True

    def _add_type(self, value: types.Type) -> None:
        if isinstance(value, types.Dispatcher):
            self._add(value.dispatcher)
            return
        if not _is_versioned(type(value).__module__):
            self._add(type(value), _without_code(value))
        elif isinstance(value, types.BaseTuple):
            self._add(list(value), getattr(value, "instance_class", None))
        elif isinstance(value, types.EnumMember | types.EnumClass):
            self._add(value.instance_class)
        else:
            self._text(str(value))

    def _add_object(self, value: Any) -> None:
        if isinstance(value, DeviceFunction):
            self._add_device_function(value)
        elif isinstance(value, dispatcher.Dispatcher) or hasattr(type(value), "device_function"):
            self._add(device_function(value), value.targetoptions.get("inline"))
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, CodeType):
            self._text(value.co_code, value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars)
            self._text(value.co_filename, value.co_qualname, value.co_firstlineno, value.co_linetable)
            self._text(value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_exceptiontable)
            self._names.update(value.co_names)
            self._add(value.co_consts)
        elif isinstance(value, ModuleType):
            self._add_module(value)
        elif isinstance(value, extending._Intrinsic):
            self._add(value._defn, value._ctor_kwargs)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, staticmethod | classmethod):
            self._add(value.__func__)
        elif isinstance(value, BuiltinFunctionType | np.ufunc) or _is_numpy_function(value):
            module = getattr(value, "__module__", "numpy")
            if not (_is_versioned(module) or (module == "builtins" and value.__name__ not in _IMPURE)):
                raise _Unkeyable
            self._text(module, value.__name__)
        else:
            raise _Unkeyable

    def _add_device_function(self, function: DeviceFunction) -> None:
        self._functions.append(function)
        options = {
            name: function.targetoptions.get(name) for name in ("debug", "fastmath", "inline", "locals")
        }
        self._add(options, function.declared)
        self._add_content(function.py_func)

    def _add_function(self, function: FunctionType) -> None:
        if is_user_file(function.__code__.co_filename):
            self._add_content(function)
        elif _is_versioned(function.__module__):
            self._text(function.__module__, function.__qualname__)
            self._add(references.cell_values(function))
        else:
            raise _Unkeyable

    def _add_content(self, function: FunctionType) -> None:
        # What was compiled earlier keeps the globals of that time, which the key could not tell.
        if not references.are_unchanged(function):
            raise _Unkeyable
        self._add(function.__code__, function.__defaults__, function.__kwdefaults__)
        self._add(
            [None if value is references.UNBOUND else (value,) for value in references.values(function)]
        )

    def _add_module(self, module: ModuleType) -> None:
        file = vars(module).get("__file__")
        if not _is_versioned(module.__name__) and not (file and file.endswith(".py") and is_user_file(file)):
            raise _Unkeyable
        self._text(module.__name__)
        self._modules.append(module)

    def _add_module_attributes(self) -> None:
        """A module can be passed around, so any name in any of the code may be looked up in it."""
        done: set[tuple[int, str]] = set()
        while pending := [
            (position, name)
            for position in range(len(self._modules))
            for name in sorted(self._names)
            if (position, name) not in done
        ]:
            done.update(pending)
            for position, name in pending:
                module = self._modules[position]
                if not _is_versioned(module.__name__):
                    if "__getattr__" in vars(module):
                        raise _Unkeyable
                    self._add(name, *([vars(module)[name]] if name in vars(module) else []))
                elif isinstance(vars(module).get(name), int | float | str) and name.isupper():
                    # A setting, which a program can change.
                    self._add(name, vars(module)[name])

    def _add_class(self, cls: type) -> None:
        self._text(cls.__module__, cls.__qualname__)
        if cls.__module__ == "builtins" or _is_versioned(cls.__module__):
            return
        if issubclass(cls, enum.Enum):
            self._add(
                [(name, member.value) for name, member in cls.__members__.items()], issubclass(cls, int)
            )
        elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
            self._add(cls._fields, getattr(cls, "_field_defaults", None))
        else:
            members = {name: member for name, member in vars(cls).items() if name not in _CLASS_MACHINERY}
            self._add(cls.__bases__, members)


_CLASS_MACHINERY = ("__dict__", "__weakref__", "__abstractmethods__", "_abc_impl", "_is_internal")


def _is_versioned(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _VERSIONED


def _is_numpy_function(value: object) -> bool:
    return type(value) is type(np.sum)


def _without_code(numba_type: types.Type) -> dict[str, object]:
    return {name: value for name, value in vars(numba_type).items() if name != "_code"}


@functools.cache
def _environment() -> bytes:
    """Our own code counts by its files' sizes and times, so that a checkout never meets a stale kernel."""
    package = os.path.dirname(drykernel.__file__)
    files = []
    for folder, _, names in os.walk(os.path.join(package, "targets", "gpu")):
        for name in names:
            if name.endswith(".py"):
                status = os.stat(os.path.join(folder, name))
                files.append((name, status.st_size, status.st_mtime_ns))
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    return repr((versions, loader.host_cpu(), _native.SITE_BYTES, sorted(files))).encode()


def _is_users(definition: object) -> bool:
    """Whether it is a function of the user's, or Numba's wrapper around one."""
    return isinstance(definition, FunctionType) and any(
        isinstance(function, FunctionType) and is_user_file(function.__code__.co_filename)
        for function in (definition, *references.cell_values(definition))
    )


class _Extensions:
    """What the program has taught Numba, found by following Numba's registries as they grow."""

    def __init__(self) -> None:
        self._found: list[object] = []
        self._positions: dict[int, int] = {}

    def __call__(self) -> list[object]:
        self._follow(templates.builtin_registry, imputils.builtin_registry)
        self._follow(registry.program_typing, registry.program_lowering)
        models = datamodel.default_manager._handlers.items()
        return [*self._found, [pair for pair in models if not _is_versioned(pair[1].__module__)]]

    def _follow(self, typing: templates.Registry, lowering: imputils.Registry) -> None:
        for template in (*self._new(typing.functions), *self._new(typing.attributes)):
            self._note_template(template)
        for value, numba_type in self._new(typing.globals):
            # An intrinsic counts when the kernel refers to it.
            if not isinstance(value, extending._Intrinsic):
                for template in getattr(numba_type, "templates", ()):
                    self._note_template(template)
        for table in (
            lowering.functions,
            lowering.getattrs,
            lowering.setattrs,
            lowering.casts,
            lowering.constants,
        ):
            # An entry that is its own key belongs to an intrinsic.
            self._found += [
                entry for entry in self._new(table) if entry[0] is not entry[1] and _is_users(entry[0])
            ]

    def _new(self, table: list[Any]) -> list[Any]:
        start, self._positions[id(table)] = self._positions.get(id(table), 0), len(table)
        return table[start:]

    def _note_template(self, template: type) -> None:
        members = [
            getattr(member, "__func__", member) for cls in template.__mro__ for member in vars(cls).values()
        ]
        definitions = [member for member in members if _is_users(member)]
        if definitions and not hasattr(template, "_definition_func"):
            settings = [
                getattr(template, name, None) for name in ("key", "_attr", "metadata", "prefer_literal")
            ]
            self._found.append(
                (definitions, settings, getattr(getattr(template, "_inline", None), "_inline", None))
            )


user_extensions = _Extensions()
