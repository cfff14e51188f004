"""A kernel or device function, rewritten once for each tuple of argument types."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

from numba.core import errors, types

from drykernel import _native
from drykernel.core.errors import UnsupportedError
from drykernel.core.session import current_session
from drykernel.core.spans import Span, is_user_file
from drykernel.targets.gpu.numba_cuda.interpreter import bridge
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import cast
from drykernel.targets.gpu.numba_cuda.interpreter.compiled import is_scalar
from drykernel.targets.gpu.numba_cuda.interpreter.frozen import Frozen, frozen_kernel, python_function
from drykernel.targets.gpu.numba_cuda.interpreter.inference import merged_types
from drykernel.targets.gpu.numba_cuda.interpreter.rewrite import rewrite
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot, current_thread
from drykernel.targets.gpu.numba_cuda.interpreter.values import Type, normalized, type_key, type_of
from drykernel.targets.gpu.watched.source import Draft

Options = Mapping[str, Any]

MAX_CALL_DEPTH = 1000
_FRAMES_PER_CALL = 5


class Function:
    """One typing of a function: the first of `typings` that compiles, or the declared signature."""

    def __init__(
        self, frozen: Frozen, typings: Sequence[tuple[Type, ...]], options: Options, declared: Any = None
    ) -> None:
        original = self.source = frozen.function
        draft = Draft.of(original)
        if draft is None:
            message = (
                f"--interpret needs the source of `{original.__name__}`, which is in no file or notebook cell"
            )
            raise _refusal(original, message)
        self._parameters = None if declared is None else declared.args

        def infer(code: CodeType) -> tuple[Any, Type]:
            twin = frozen.bind(code, for_compiler=True)
            for argtypes in typings if declared is None else [declared.args]:
                with contextlib.suppress(errors.NumbaError):
                    return bridge.infer(twin, argtypes, options)
            raise _refusal(original, f"--interpret cannot work out the types in `{original.__name__}`")

        merged, self._result = merged_types(draft, infer, is_inlined=_is_inlined(options))
        if declared is not None and declared.return_type is not None:
            self._result = declared.return_type
        rewrite(draft, frozen, merged, debug=bool(options.get("debug")))
        self.run = frozen.bind(draft.compile())
        self._is_generator = inspect.isgeneratorfunction(original)

    def call(self, arguments: tuple[Any, ...], spot: Spot) -> Any:
        if self._parameters is not None:
            arguments = tuple(map(cast, arguments, self._parameters))
        thread = current_thread.get()
        outer_site, thread.call_site = thread.call_site, spot.site
        thread.depth += 1
        if thread.depth % 64 == 0:
            _make_room(thread.depth, spot)
        result = self.run(*arguments)
        thread.depth -= 1
        thread.call_site = outer_site
        return result if self._is_generator or result is None else cast(result, self._result)


def _is_inlined(options: Options) -> bool:
    return options.get("inline") == "always"


def _refusal(function: FunctionType, message: str) -> Exception:
    code = function.__code__
    return current_session().refuse(UnsupportedError(message, Span(code.co_filename, code.co_firstlineno)))


def _make_room(depth: int, spot: Spot) -> None:
    if depth > MAX_CALL_DEPTH:
        _native.gpu.thread.stack_overflow(spot.site)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), depth * _FRAMES_PER_CALL + 1000))


class Program:
    """One typing of a kernel, with all that it has called so far."""

    def __init__(self, kernel: Any, argtypes: tuple[Type, ...]) -> None:
        frozen = frozen_kernel(kernel.py_func)
        self._frozen = frozen.known
        self._callees: dict[tuple[object, ...], Function | None] = {}
        self.kernel = Function(frozen, [argtypes], bridge.options_of(kernel))

    def callee(
        self, spot: Spot, callee: Any, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Callable[[], Any] | None:
        """The call, if there is Python source to interpret for it."""
        # An overload may choose by the values of constants, and each inlined copy has its own shared
        # arrays and barriers, so their calls are kept apart.
        is_one_copy = python_function(callee) and not _is_inlined(callee.targetoptions)
        place = None if is_one_copy else spot
        key = (place, callee, *options, *map(type_key, (*arguments, *options.values())))
        if key not in self._callees:
            source = python_function(callee) or _overload_source(spot, callee, arguments, options)
            self._callees[key] = source and self._function(
                callee, source, _folded(source, arguments, options)
            )
        function = self._callees[key]
        if function is None:
            return None
        return functools.partial(function.call, _folded(function.source, arguments, options), spot)

    def _function(self, callee: Any, source: FunctionType, arguments: tuple[Any, ...]) -> Function:
        argtypes = tuple(map(type_of, arguments))
        declared = None
        options: Options = {}
        if python_function(callee) is not None:
            declared, options = bridge.declared_signature(callee, argtypes), bridge.options_of(callee)
        # A callee may need its arguments as constants, say for the shape of a local array.
        literals = tuple(map(_literal_type, arguments))
        frozen = self._frozen.get(source) or Frozen(source, self._frozen)
        return Function(frozen, [argtypes, literals], options, declared)


def _literal_type(value: Any) -> Type:
    if type(value) is tuple and value:
        return types.Tuple(tuple(map(_literal_type, value)))
    return types.literal(value) if type(value) is int else type_of(value)


def _overload_source(
    spot: Spot, callee: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> FunctionType | None:
    """Numba's own overloads are left to the compiler."""
    argtypes = tuple(map(type_of, arguments))
    literals = tuple(
        types.literal(each)
        if type(each) in (int, bool) and place - len(arguments) in spot.constants
        else kind
        for place, (each, kind) in enumerate(zip(arguments, argtypes, strict=True))
    )
    keywords = {name: type_of(each) for name, each in options.items()}
    source = bridge.overload_source(callee, argtypes, literals, keywords)
    if source is None or is_user_file(source.__code__.co_filename):
        return source
    return source if source is callee and not all(map(is_scalar, argtypes)) else None


def _folded(function: FunctionType, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, ...]:
    """Keyword arguments and defaults as positional arguments."""
    if not options and len(arguments) >= function.__code__.co_argcount:
        return arguments
    bound = inspect.signature(function).bind(*arguments, **options)
    bound.apply_defaults()
    return tuple(map(normalized, bound.args))
