"""The key of a kernel in the disk cache: a digest of everything that its machine code depends on.

The user's functions are taken by content, with all that they refer to. Python, NumPy, Numba and drykernel are
taken by version. A kernel that reaches anything else has no key, and is compiled in every run.
"""

from __future__ import annotations

import builtins
import dis
import enum
import functools
import hashlib
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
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
from drykernel.targets.gpu.numba_cuda.compiler import loader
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
_MAX_ARRAY_BYTES = 1024**2
_MISSING = object()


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
                    function.frozen.setdefault(argument_types, _frozen_copy(function.py_func))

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
            if array.dtype.hasobject or array.nbytes > _MAX_ARRAY_BYTES:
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
        # What it has compiled so far keeps the globals of that time, which the key could not tell.
        references = _references(function.py_func)
        before = _first_references.setdefault(function, references)
        if len(before) != len(references) or not all(map(_is_same, before, references)):
            raise _Unkeyable
        self._functions.append(function)
        options = {
            name: function.targetoptions.get(name) for name in ("debug", "fastmath", "inline", "locals")
        }
        self._add(options, function.declared)
        self._add_content(function.py_func)

    def _add_function(self, function: FunctionType) -> None:
        if is_user_file(function.__code__.co_filename) and not _is_versioned(function.__module__):
            self._add_content(function)
        elif _is_versioned(function.__module__):
            self._text(function.__module__, function.__qualname__)
            self._add(_cell_values(function))
        else:
            raise _Unkeyable

    def _add_content(self, function: FunctionType) -> None:
        self._add(function.__code__, function.__defaults__, function.__kwdefaults__)
        self._add([None if value is _MISSING else (value,) for value in _reference_values(function)])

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
_first_references: weakref.WeakKeyDictionary[DeviceFunction, list[object]] = weakref.WeakKeyDictionary()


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


@functools.lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> tuple[str, ...]:
    names = {
        step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.update(_global_names(constant))
    return tuple(sorted(names))


def _cell_values(function: FunctionType) -> list[object]:
    try:
        return [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        raise _Unkeyable from None


def _reference_values(function: FunctionType) -> list[object]:
    """What the function's globals and closure variables are bound to now."""
    names = _global_names(function.__code__)
    values = [function.__globals__.get(name, getattr(builtins, name, _MISSING)) for name in names]
    return values + _cell_values(function)


def _references(function: FunctionType) -> list[object]:
    """As `_reference_values`, but in a form that later changes to arrays and modules do not reach."""
    names = function.__code__.co_names

    def settled(value: object) -> Iterator[object]:
        if isinstance(value, np.ndarray):
            yield value.tobytes() if value.nbytes <= _MAX_ARRAY_BYTES else id(value)
        elif isinstance(value, ModuleType) and not _is_versioned(value.__name__):
            for member in (vars(value).get(name) for name in names):
                yield from [id(member)] if isinstance(member, ModuleType) else settled(member)
        elif isinstance(value, tuple):
            for item in value:
                yield from settled(item)
        else:
            # Holding a function here would keep it alive for ever if it refers to itself.
            yield id(value) if callable(value) else value

    return [part for value in _reference_values(function) for part in settled(value)]


def _is_same(before: object, now: object) -> bool:
    return before is now or (type(before) is type(now) and isinstance(now, int | bytes) and before == now)


def _frozen_copy(function: FunctionType) -> FunctionType:
    def frozen(value: object) -> object:
        return value.copy(order="K") if type(value) is np.ndarray else value

    names = ("__name__", *_global_names(function.__code__))
    scope = {name: frozen(function.__globals__[name]) for name in names if name in function.__globals__}
    closure = tuple(CellType(frozen(value)) for value in _cell_values(function))
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _is_users(definition: object) -> bool:
    if isinstance(definition, FunctionType):
        return is_user_file(definition.__code__.co_filename) or any(
            isinstance(cell.cell_contents, FunctionType)
            and is_user_file(cell.cell_contents.__code__.co_filename)
            for cell in definition.__closure__ or ()
            if cell != CellType()
        )
    return False


class _Extensions:
    """What the program has taught Numba, found by following Numba's registries as they grow."""

    def __init__(self) -> None:
        self._found: list[object] = []
        self._positions: dict[int, int] = {}

    def __call__(self) -> list[object]:
        typing, lowering = templates.builtin_registry, imputils.builtin_registry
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
        models = datamodel.default_manager._handlers.items()
        return [*self._found, [pair for pair in models if not _is_versioned(pair[1].__module__)]]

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
