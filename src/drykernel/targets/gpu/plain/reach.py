"""Finds all that a kernel can reach before it starts, and puts stand-ins in its place for the launch.

The search follows arguments, defaults, globals and closures, through containers and through the user's own
functions, objects and modules. It does not enter installed packages other than the kernel's own.
"""

from __future__ import annotations

import array
import ctypes
import functools
import inspect
import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.memory import address_of
from drykernel.core.spans import is_user_file
from drykernel.targets.gpu.plain.arrays import WatchedArray
from drykernel.targets.gpu.plain.containers import MISSING, WatchedDict, WatchedList, WatchedSet
from drykernel.targets.gpu.plain.slots import Slots, StandIn, Watch
from drykernel.targets.gpu.plain.variables import Binding, outer_variables
from drykernel.targets.gpu.watched.source import codes_within

_ATOMS = frozenset({int, float, bool, complex, str, bytes, type(None)})
_MAX_AXES = 4
_SEQUENCES = (list, deque, bytearray, array.array)


class Reach:
    def __init__(self, watch: Watch, undo: ExitStack, home_module: str) -> None:
        self.functions: list[FunctionType] = []
        self.owner_names: dict[int, str] = {}
        """The user's objects, classes and modules, by id."""
        self._watch = watch
        self._undo = undo
        self._home_package = home_module.partition(".")[0]
        self._visited: dict[int, object] = {}
        self._shadows: dict[int, Any] = {}
        self._rebound: set[tuple[int, str]] = set()
        self._arrays: list[tuple[NDArray[Any], str]] = []
        self._modules: list[ModuleType] = []

    def stand_in(self, value: Any, name: str) -> Any:
        """What the kernel gets for `value`, which is often `value` itself."""
        if type(value) in _ATOMS or isinstance(value, StandIn):
            return value
        first_visit = id(value) not in self._visited
        self._visited[id(value)] = value
        stand_in = self._container(value, name)
        if stand_in is not value:
            self._watch.register(value, stand_in)
        if first_visit:
            self._enter(value, name)
        return stand_in

    def finish(self) -> None:
        """Follow what the functions name in the user's modules, then watch the arrays' bytes."""
        num_rebound = -1
        while num_rebound != len(self._rebound):
            num_rebound = len(self._rebound)
            codes = [code for function in self.functions for code in codes_within(function.__code__)]
            names = dict.fromkeys(name for code in codes for name in code.co_names)
            for module in list(self._modules):
                for name in names:
                    if name in vars(module):
                        self._rebind(Binding(vars(module), name), f"{self.owner_names[id(module)]}.{name}")
        self._adopt_arrays()

    def _container(self, value: Any, name: str) -> Any:
        watch = self._watch
        if isinstance(value, _SEQUENCES):
            return WatchedList(watch, value, name, self._shadow(value, lambda: self._list_slots(value, name)))
        if isinstance(value, dict):
            return WatchedDict(watch, value, name, self._shadow(value, dict))
        if isinstance(value, set):
            return WatchedSet(watch, value, name, self._shadow(value, lambda: Slots.new(watch, name)))
        if isinstance(value, np.ndarray):
            self._arrays.append((value, name))
            return WatchedArray(watch, value, name)
        if isinstance(value, tuple):
            parts = [self.stand_in(part, f"{name}[{position}]") for position, part in enumerate(value)]
            changed = any(part is not old for part, old in zip(parts, value, strict=True))
            return tuple.__new__(type(value), parts) if changed else value
        if isinstance(value, functools.partial):
            keywords = {key: self.stand_in(each, key) for key, each in value.keywords.items()}
            arguments = map(self.stand_in, value.args, parameter_names(value.func, len(value.args)))
            return functools.partial(self.stand_in(value.func, name), *arguments, **keywords)
        if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, (*_SEQUENCES, dict, set)):
            owner = self.stand_in(value.__self__, f"{name}.__self__")
            return lambda *arguments, **options: getattr(owner, value.__name__)(*arguments, **options)
        return value

    def _list_slots(self, value: Any, name: str) -> Slots:
        """The rows of a rectangular table lie in one array, so that reports treat it as one."""
        shape, rows = [len(value)], [value]
        while rows[0] and all(type(part) is list for row in rows for part in row):
            parts = [part for row in rows for part in row]
            unwatched = {id(part) for part in parts if id(part) not in self._shadows and part is not value}
            if len(unwatched) < len(parts) or len(set(map(len, parts))) > 1 or len(shape) == _MAX_AXES:
                break
            shape, rows = [*shape, len(parts[0])], parts
        if len(shape) > 1 and shape[-1]:
            tokens = self._watch.new_tokens(name, tuple(shape)).reshape(len(rows), -1)
            for row, row_tokens in zip(rows, tokens, strict=True):
                self._shadows[id(row)] = Slots(self._watch, row_tokens)
        holds_rows = all(isinstance(part, list | np.ndarray) for part in value)
        return Slots(self._watch, self._watch.new_tokens(name, (len(value),), holds_rows=holds_rows))

    def _shadow(self, value: object, create: Callable[[], Any]) -> Any:
        if id(value) not in self._shadows:
            self._shadows[id(value)] = create()
        return self._shadows[id(value)]

    def _enter(self, value: Any, name: str) -> None:
        if isinstance(value, list | deque | dict):
            for key, part in list(value.items()) if isinstance(value, dict) else enumerate(value):
                if type(part) not in _ATOMS:
                    self.stand_in(part, f"{name}[{key!r}]")
        elif isinstance(value, FunctionType):
            if self._is_users(value.__module__, value.__code__.co_filename):
                self._enter_function(value)
        elif isinstance(value, MethodType):
            self.stand_in(value.__self__, "self")
            self.stand_in(value.__func__, name)
        elif isinstance(value, property):
            self.stand_in((value.fget, value.fset), name)
        elif isinstance(value, ModuleType):
            if self._is_users(value.__name__, vars(value).get("__file__") or "<frozen module>"):
                self.owner_names[id(value)] = name
                self._modules.append(value)
        elif self._is_users_class(value if isinstance(value, type) else type(value)):
            self._enter_object(value, name)
        if isinstance(value, FunctionType | staticmethod | classmethod | functools._lru_cache_wrapper):
            self.stand_in(getattr(value, "__wrapped__", None), name)

    def _enter_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        for name, binding in outer_variables(function).items():
            self._rebind(binding, name)
        code, defaults, keywords = function.__code__, function.__defaults__, function.__kwdefaults__
        if defaults:
            names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
            self._undo.callback(setattr, function, "__defaults__", defaults)
            function.__defaults__ = tuple(map(self.stand_in, defaults, names))
        for name in keywords or ():
            self._rebind(Binding(keywords, name), name)

    def _enter_object(self, value: Any, name: str) -> None:
        self.owner_names[id(value)] = name
        is_class = isinstance(value, type)
        attributes = dict(getattr(value, "__dict__", {}))
        for attribute, part in attributes.items():
            if not is_class:
                self._rebind(Binding(vars(value), attribute), f"{name}.{attribute}")
            elif hasattr(part, "__get__"):
                self.stand_in(part, attribute)
            elif not attribute.startswith("_") or isinstance(part, (*_SEQUENCES, np.ndarray)):
                self._rebind(Binding(value, attribute), f"{name}.{attribute}")
        for base in value.__mro__[1:] if is_class else type(value).__mro__:
            if base is SimpleNamespace or not self._is_users_class(base):
                continue
            self.stand_in(base, base.__name__)
            for attribute, part in vars(base).items():
                if not is_class and isinstance(part, MemberDescriptorType):
                    self._rebind(_Member(value, attribute), f"{name}.{attribute}")

    def _rebind(self, binding: Binding, name: str) -> None:
        if binding.key in self._rebound:
            return
        self._rebound.add(binding.key)
        self._undo.callback(self._restore, binding)
        value = binding.get()
        stand_in = value if value is MISSING else self.stand_in(value, name)
        if stand_in is not value:
            binding.set(stand_in)

    def _restore(self, binding: Binding) -> None:
        # The kernel may have bound the name to something else, which then stays.
        value = binding.get()
        original = self._watch.original(value)
        if original is not value:
            binding.set(original)

    def _is_users(self, module: str | None, file: str) -> bool:
        at_home = (module or "").partition(".")[0] == self._home_package
        return is_user_file(file) and (at_home or "-packages" not in file)

    def _is_users_class(self, cls: type) -> bool:
        if cls is SimpleNamespace or cls.__module__ == "__main__":
            return True
        module = sys.modules.get(cls.__module__)
        return module is None or self._is_users(
            cls.__module__, getattr(module, "__file__", "<frozen module>")
        )

    def _adopt_arrays(self) -> None:
        """Arrays that overlap, as views of one another do, lie in one region."""
        watch = self._watch
        arrays = [(values, name) for values, name in self._arrays if values.size]
        extents: list[list[Any]] = []
        for start, stop, name in sorted((*_byte_bounds(values), name) for values, name in arrays):
            if extents and start < extents[-1][1]:
                extents[-1][1] = max(extents[-1][1], stop)
            else:
                extents.append([start, stop, name])
        regions = []
        for start, stop, name in extents:
            if watch.memory.region_at(start) is None:
                storage = np.frombuffer((ctypes.c_uint8 * (stop - start)).from_address(start), np.uint8)
                regions.append(watch.memory.adopt(storage, name, "global", watch.origin))
        for values, name in arrays:
            region = watch.memory.region_at(address_of(values))
            assert region is not None
            watch.views.append(region.view(values, name))


class _Member(Binding):
    """An attribute in `__slots__`, of a class that may be frozen."""

    def set(self, value: object) -> None:
        object.__setattr__(self.owner, self.name, value)


def parameter_names(function: Any, count: int) -> list[str]:
    """What `function` calls its first `count` positional arguments."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "args")
    return [*names, *(f"{rest}[{position}]" for position in range(count))][:count]


def _byte_bounds(values: NDArray[Any]) -> tuple[int, int]:
    reaches = [(size - 1) * stride for size, stride in zip(values.shape, values.strides, strict=True)]
    start = address_of(values) + sum(reach for reach in reaches if reach < 0)
    return start, start + sum(map(abs, reaches)) + values.itemsize
