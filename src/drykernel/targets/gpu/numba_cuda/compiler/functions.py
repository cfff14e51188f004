"""A Python function as something that device code can call, compiled once per argument types."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

from numba.core import compiler, errors, types, typing
from numba.core.compiler_lock import global_compiler_lock

from drykernel.core.spans import is_user_file
from drykernel.targets.gpu.numba_cuda.compiler import diagnostics, references

ArgTypes = tuple[types.Type, ...]


class DeviceFunction:
    """It has the part of a Numba dispatcher's interface that type inference and lowering use."""

    def __init__(self, py_func: Callable[..., Any], options: Mapping[str, Any]) -> None:
        assert isinstance(py_func, FunctionType)
        self.py_func = py_func
        self.targetoptions = options
        self.overloads: dict[ArgTypes, compiler.CompileResult] = {}
        self.declared: list[tuple[ArgTypes, types.Type | None]] = []
        """Explicit signatures. If there are any, callers have to use one of them."""
        self.frozen: dict[str, FunctionType] = {}
        """By argument types: copies with the globals that a kernel from the cache was compiled with."""
        self._signature = inspect.signature(py_func, follow_wrapped=False)
        self._depth = 0
        self._type = types.Dispatcher(self)

    def __repr__(self) -> str:
        return f"<device function {self.py_func.__qualname__}>"

    def __call__(self, *args: object) -> NoReturn:
        raise TypeError(f"only a kernel can call {self!r}")

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return self._type

    @property
    def identity(self) -> str:
        code = self.py_func.__code__
        return f"{code.co_filename}:{code.co_firstlineno}:{code.co_qualname}"

    @property
    def is_compiling(self) -> bool:
        return self._depth > 0

    @property
    def nopython_signatures(self) -> list[Any]:
        return [compiled.signature for compiled in self.overloads.values()]

    @property
    def _compiler(self) -> SimpleNamespace:
        from drykernel.targets.gpu.numba_cuda.compiler import context, pipeline

        return SimpleNamespace(targetdescr=context.descriptor, pipeline_class=pipeline.Pipeline, locals={})

    def fold_argument_types(self, args: Sequence[types.Type], kws: Any) -> tuple[inspect.Signature, ArgTypes]:
        folded = typing.fold_arguments(
            self._signature,
            args,
            kws,
            lambda index, parameter, value: value,
            lambda index, parameter, default: types.Omitted(default),
            lambda index, parameter, values: types.StarArgTuple(values),
        )
        return self._signature, tuple(folded)

    def get_call_template(
        self, args: Sequence[types.Type], kws: Any
    ) -> tuple[Any, Any, ArgTypes, dict[str, Any]]:
        signature, folded = self.fold_argument_types(args, kws)
        candidates = [self.compile(*one).signature for one in self.declared or [(folded, None)]]
        name = self.py_func.__name__
        return typing.make_concrete_template(f"CallTemplate({name})", name, candidates), signature, folded, {}

    def get_overload(self, args: Sequence[types.Type]) -> object:
        """The key under which the target context knows this specialisation."""
        return self.overloads[tuple(args)].fndesc

    def compile(self, args: ArgTypes, return_type: types.Type | None = None) -> compiler.CompileResult:
        with global_compiler_lock:
            if args not in self.overloads:
                current = self.py_func
                self.py_func = self.frozen.pop(str(args), current) if self.frozen else current
                self._depth += 1
                try:
                    self.overloads[args] = self._compile(args, return_type)
                finally:
                    self._depth -= 1
                    self.py_func = current
        return self.overloads[args]

    def _compile(self, args: ArgTypes, return_type: types.Type | None) -> compiler.CompileResult:
        # Imported late: a run that finds all its kernels in the cache never needs the contexts.
        from drykernel.targets.gpu.numba_cuda.compiler import context, pipeline

        options = self.targetoptions
        flags = pipeline.make_flags(debug=bool(options.get("debug")), fastmath=bool(options.get("fastmath")))
        is_users = is_user_file(self.py_func.__code__.co_filename)
        if is_users:
            # From now on a change of its globals keeps its callers out of the cache.
            references.are_unchanged(self.py_func)
        with context.compiling():
            typing_context, target_context = (
                context.descriptor.typing_context,
                context.descriptor.target_context,
            )
            try:
                compiled = compiler.compile_extra(
                    typing_context,
                    target_context,
                    self.py_func,
                    args,
                    return_type,
                    flags,
                    dict(options.get("locals", {})),
                    pipeline_class=pipeline.Pipeline,
                )
            except errors.ForceLiteralArg as request:
                raise request.bind_fold_arguments(lambda *call: self.fold_argument_types(*call)[1]) from None
            except diagnostics.COMPILE_ERRORS as error:
                if is_users:
                    diagnostics.remember(error, self.py_func)
                raise
            target_context.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])
        if is_users:
            compiled.library.origin = (self.identity, str(args))
        return compiled


_recompiled: weakref.WeakKeyDictionary[object, DeviceFunction] = weakref.WeakKeyDictionary()


def device_function(dispatcher: Any) -> DeviceFunction:
    """What a kernel calls in place of a `@cuda.jit` or `@njit` function."""
    own: DeviceFunction | None = getattr(dispatcher, "device_function", None)
    if own is not None:
        return own
    if dispatcher not in _recompiled:
        options = {"fastmath": bool(dispatcher.targetoptions.get("fastmath")), "locals": dispatcher.locals}
        _recompiled[dispatcher] = DeviceFunction(dispatcher.py_func, options)
    return _recompiled[dispatcher]
