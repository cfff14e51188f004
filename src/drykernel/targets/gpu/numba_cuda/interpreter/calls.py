"""Decides how a call is made: by the machine, by interpreting Python source, or by compiled scalar code."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.misc.special import literal_unroll, literally, prange

from drykernel import _native
from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.interpreter import bridge, memory, methods
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import apply
from drykernel.targets.gpu.numba_cuda.interpreter.compiled import is_scalar
from drykernel.targets.gpu.numba_cuda.interpreter.frozen import is_interpreted
from drykernel.targets.gpu.numba_cuda.interpreter.operations import OPERATIONS
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot, current_thread
from drykernel.targets.gpu.numba_cuda.interpreter.values import split, tainted, type_of
from drykernel.targets.gpu.numba_cuda.intrinsics import Operation
from drykernel.targets.gpu.numba_cuda.library.printing import format_line
from drykernel.targets.gpu.numba_cuda.library.stubs import LibraryFunction


def call(spot: Spot, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if isinstance(function, Operation):
        return OPERATIONS[function.name](spot, *arguments, **options)
    if isinstance(function, methods.Method):
        return function.run(spot, *arguments, **options)
    if is_interpreted(function):
        return function(*arguments, **options)
    if function in _BUILTINS:
        return _BUILTINS[function](spot, *arguments, **options)
    if isinstance(function, type) and issubclass(function, tuple):
        return function(*arguments, **options)
    if len(arguments) == 1 and _is_conversion(function):
        value, taint = split(arguments[0])
        if not isinstance(value, np.ndarray):
            return tainted(apply(function, value), taint)
    callee = current_thread.get().callee(spot, function, arguments, options)
    if callee is not None:
        return callee()
    if options:
        arguments = _positional(spot, function, arguments, options)
    if any(isinstance(argument, np.ndarray) for argument in arguments):
        return _call_with_arrays(spot, function, arguments)
    if not all(is_scalar(type_of(argument)) for argument in arguments):
        spot.refuse(f"`{_name(function)}` with these arguments")
    return apply(function, *arguments)


def overloaded_attribute(spot: Spot, owner: Any, name: str) -> Any:
    """An attribute or a method that the interpreter has no code of its own for."""
    found = bridge.overloaded_attribute(type_of(owner), name)
    if found is None:
        spot.refuse(f"the attribute `{name}` of {type_of(owner)}")
    function, is_method = found
    if not is_method:
        return call(spot, function, (owner,), {})
    return methods.Method(
        lambda spot, *arguments, **options: call(spot, function, (owner, *arguments), options)
    )


def _is_conversion(function: Any) -> bool:
    """`float32(x)` copies an undefined value; it does not compute with it."""
    is_numpy_class = isinstance(function, type) and issubclass(function, np.number)
    return is_numpy_class or isinstance(function, types.Number) or function in (int, float)


def _name(function: Any) -> str:
    return getattr(function, "__name__", None) or repr(function)


def _positional(
    spot: Spot, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[Any, ...]:
    if isinstance(function, np.ufunc) and set(options) == {"out"}:
        return (*arguments, options["out"])
    try:
        bound = inspect.signature(function).bind(*arguments, **options)
    except (TypeError, ValueError):
        bound = None
    if bound is None or bound.kwargs:
        spot.refuse(f"these keyword arguments of `{_name(function)}`")
    return bound.args


def _call_with_arrays(spot: Spot, function: Any, arguments: tuple[Any, ...]) -> Any:
    name = _name(function)
    if isinstance(function, LibraryFunction) and function.accesses_memory:
        access: Callable[..., Any] = memory.get_item if len(arguments) == 2 else memory.set_item
        return access(spot, *arguments)
    if isinstance(function, np.ufunc) and len(arguments) == function.nargs:
        return methods.elementwise(spot, function, arguments[: function.nin], arguments[function.nin :])
    if function in (np.shape, np.size, np.ndim):
        return function(*arguments)
    name = {"amin": "min", "amax": "max"}.get(name, name)
    if name in methods.ARRAY_METHODS and function in (getattr(np, name, None), np.amin, np.amax):
        return methods.call_method(name, spot, *arguments)
    spot.refuse(f"`{name}` on an array")


def _print(spot: Spot, *values: Any) -> None:
    _native.gpu.thread.print(format_line(spot.used(values, Use.PRINT)))


def _extremum(function: Any, spot: Spot, *values: Any) -> Any:
    if len(values) == 1 and not isinstance(values[0], tuple):
        values = tuple(methods.iterate(spot, values[0]))
        if not values:
            spot.trap(ValueError, f"{function.__name__}() arg is an empty sequence")
        return functools.reduce(functools.partial(apply, function), values)
    return apply(function, *values)


def _sum(spot: Spot, values: Any, start: Any = 0) -> Any:
    return functools.reduce(functools.partial(apply, operator.add), methods.iterate(spot, values), start)


def _isinstance(spot: Spot, value: Any, classes: Any) -> bool:
    kind = type_of(value)
    for cls in classes if isinstance(classes, tuple) else (classes,):
        if isinstance(cls, type) and issubclass(cls, types.Type):
            matches = isinstance(kind, cls)
        else:
            matches = kind == cls or (isinstance(cls, type) and _python_class(kind, split(value)[0]) is cls)
        if matches:
            return True
    return False


def _python_class(kind: Any, value: Any) -> type:
    return tuple if isinstance(kind, types.BaseTuple) else type(value)


_BUILTINS: dict[object, Callable[..., Any]] = {
    range: methods.make_range,
    prange: methods.make_range,
    len: lambda spot, value: len(value),
    print: _print,
    min: functools.partial(_extremum, min),
    max: functools.partial(_extremum, max),
    sum: _sum,
    isinstance: _isinstance,
    slice: lambda spot, *bounds: memory.subscript(spot, slice(*bounds)),
    enumerate: lambda spot, values, start=0: enumerate(methods.iterate(spot, values), int(split(start)[0])),
    zip: lambda spot, *sources: zip(*(methods.iterate(spot, each) for each in sources), strict=False),
    iter: methods.iterate,
    np.ndindex: lambda spot, *shape: np.ndindex(*spot.used(shape, Use.BRANCH)),
    np.ndenumerate: lambda spot, array: zip(
        np.ndindex(array.shape), methods.iterate(spot, methods.Flat(array)), strict=True
    ),
    literal_unroll: lambda spot, values: values,
    literally: lambda spot, value: value,
    operator.getitem: lambda spot, holder, index: spot.item(holder, index),
    operator.setitem: lambda spot, holder, index, value: spot.into(holder).__setitem__(index, value),
}
