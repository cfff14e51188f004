"""`cuda.jit`, and the object that it makes of a function.

There is no PTX or SASS, so whatever would show or measure them is refused.
"""

from __future__ import annotations

import functools
import inspect
import uuid
import weakref
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import IO, Any, ClassVar, NoReturn

import numpy as np
from numba.core import serialize, sigutils, typeinfer, types

from drykernel.core.errors import InvalidInputError
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import Span
from drykernel.targets.gpu.numba_cuda.compiler import diagnostics, parameters, signatures
from drykernel.targets.gpu.numba_cuda.compiler.functions import ArgTypes, DeviceFunction
from drykernel.targets.gpu.numba_cuda.compiler.kernel import Kernel
from drykernel.targets.gpu.numba_cuda.compiler.launching import NOT_CONFIGURED, ForAll, LaunchConfiguration
from drykernel.targets.gpu.numba_cuda.compiler.options import check_kernel_options, checked_options
from drykernel.targets.gpu.numba_cuda.host.arguments import ArgHint
from drykernel.targets.gpu.numba_cuda.host.arrays import DeviceRecord, as_device_array
from drykernel.targets.gpu.numba_cuda.host.settings import refuse

__all__ = ["CUDADispatcher", "Dispatcher", "ForAll", "jit"]


def jit(func_or_sig: Any = None, device: bool = False, inline: Any = "never", **options: Any) -> Any:
    """Make a kernel, or with `device=True` a function that kernels call.

    Given a signature or a list of them, it is compiled at once and for those types only.
    """
    checked = checked_options({"device": device, "inline": inline, **options})
    is_single = sigutils.is_signature(func_or_sig)
    declared = [func_or_sig] if is_single else func_or_sig if isinstance(func_or_sig, list) else None

    def decorate(function: Callable[..., Any]) -> Dispatcher:
        dispatcher = Dispatcher(function, {**checked, "extensions": list(checked["extensions"])})
        if declared is not None:
            dispatcher.declare(declared, specialized=is_single)
        return dispatcher

    return decorate if declared is not None or func_or_sig is None else decorate(func_or_sig)


class Dispatcher:
    __name__: str
    _pickled: ClassVar[weakref.WeakValueDictionary[str, Dispatcher]] = weakref.WeakValueDictionary()

    def __init__(self, py_func: Callable[..., Any], targetoptions: dict[str, Any]) -> None:
        py_func = getattr(py_func, "py_func", py_func)
        if not isinstance(py_func, FunctionType):
            raise TypeError(f"cuda.jit takes a Python function, not {type(py_func).__name__}")
        functools.update_wrapper(self, py_func)
        self.py_func = py_func
        self.targetoptions = targetoptions
        self.specialized = False
        self.specializations: dict[ArgTypes, Dispatcher] = {}
        self._function = DeviceFunction(py_func, targetoptions)
        self._kernels: dict[ArgTypes, Kernel] = {}
        self._can_compile = True
        self._token = ""

    def __repr__(self) -> str:
        return f"CUDADispatcher({self.py_func!r})"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def device_function(self) -> DeviceFunction:
        return self._function

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return self._function._numba_type_

    @property
    def __code__(self) -> Any:
        return self.py_func.__code__

    # Launching

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        if self.targetoptions.get("device"):
            raise ValueError(
                f"`{self.__name__}` is a device function: only a kernel can call it. {NOT_CONFIGURED}"
            )
        raise ValueError(NOT_CONFIGURED)

    def __getitem__(self, configuration: Any) -> LaunchConfiguration:
        if not isinstance(configuration, Sequence) or len(configuration) not in (2, 3, 4):
            raise ValueError("must specify at least the griddim and blockdim")
        return self.configure(*configuration)

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> LaunchConfiguration:
        return LaunchConfiguration(self, griddim, blockdim, stream, sharedmem)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> ForAll:
        return ForAll(self, ntasks, tpb, stream, sharedmem)

    @property
    def extensions(self) -> list[Any]:
        """Objects whose `prepare_args(type, value, stream=, retr=)` may replace each argument."""
        extensions: list[Any] = self.targetoptions.setdefault("extensions", [])
        return extensions

    def parameter_names(self, count: int) -> tuple[str, ...]:
        """The names of `count` arguments. As on a device, a kernel's defaults are not used."""
        code = self.py_func.__code__
        names = code.co_varnames[: code.co_argcount]
        if count > len(names) and code.co_flags & inspect.CO_VARARGS:
            rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
            return (*names, *(f"{rest}[{place}]" for place in range(count - len(names))))
        if count != len(names):
            problem = "too many" if count > len(names) else "not enough"
            raise TypeError(f"{problem} arguments: expected {len(names)}, got {count}, for `{self.__name__}`")
        return names

    def kernel_for(self, given: ArgTypes, launched_at: Span | None) -> Kernel:
        """The specialisation that runs for arguments of these types."""
        kernel = self._kernels.get(given)
        if kernel is not None:
            return kernel
        if self._can_compile or self.targetoptions.get("device"):
            return self._compile_kernel(given)
        if self.specialized:
            [wanted] = self._kernels
            if all(map(signatures.can_pass, given, wanted)):
                for problem in signatures.misread_arrays(self.parameter_names(len(given)), given, wanted):
                    self._warn_of_misreading(problem, launched_at)
                return self._kernels[wanted]
        elif matches := signatures.best_matches(given, self._kernels):
            if len(matches) > 1:
                tied = "\n".join(f"{match!r} -> none" for match in matches)
                raise TypeError(f"Ambiguous overloading for {self.py_func!r} {given!r}:\n{tied}")
            return self._kernels[matches[0]]
        raise TypeError(
            f"No matching definition for argument type(s) {', '.join(map(str, given))}: `{self.__name__}` is "
            f"declared for {' and '.join(str(kernel.signature) for kernel in self._kernels.values())}"
        )

    def _warn_of_misreading(self, problem: str, span: Span | None) -> None:
        locations = () if span is None else (Location(span, "host", "launched here"),)
        advice = "a device does not check this: pass the declared type, or leave the signature out"
        current_session().report(Finding(Kind.MISUSE, Severity.WARNING, problem, locations, help=advice))

    # Compiling

    def declare(self, declared: Sequence[Any], *, specialized: bool) -> None:
        """Compile for these signatures, and for no others."""
        normalized = [sigutils.normalize_signature(signature) for signature in declared]
        # The function's name is not bound yet, but it may call itself.
        with typeinfer.register_dispatcher(self._function):
            for argument_types, result in normalized:
                if self.targetoptions.get("device"):
                    self.compile_device(tuple(argument_types), result)
                elif result is not None and result != types.void:
                    raise TypeError("CUDA kernel must have void return type.")
                else:
                    self.compile(argument_types)
        self._function.declared = [(tuple(argument_types), result) for argument_types, result in normalized]
        self._can_compile = False
        self.specialized = specialized
        if _is_interpreting():
            from drykernel.targets.gpu.numba_cuda import interpreter

            interpreter.freeze(self.py_func)

    def compile(self, sig: Any) -> Kernel:
        argument_types = tuple(sigutils.normalize_signature(sig)[0])
        if self.specialized and self._kernels:
            return next(iter(self._kernels.values()))
        if argument_types in self._kernels:
            return self._kernels[argument_types]
        if not self._can_compile:
            raise RuntimeError("Compilation disabled")
        return self._compile_kernel(argument_types)

    def _compile_kernel(self, argument_types: ArgTypes) -> Kernel:
        check_kernel_options(self.targetoptions)
        self.parameter_names(len(argument_types))
        kernel = self._kernels[argument_types] = Kernel(self._function, argument_types)
        return kernel

    def compile_device(self, args: ArgTypes, return_type: types.Type | None = None) -> Any:
        self.parameter_names(len(args))
        try:
            return self._function.compile(tuple(args), return_type)
        except diagnostics.COMPILE_ERRORS as error:
            raise diagnostics.explain(error, self.py_func) from None

    def disable_compile(self, val: bool = True) -> None:
        self._can_compile = not val

    def enable_caching(self) -> None:
        """Every kernel is cached anyway."""

    def recompile(self) -> None:
        """Compile all signatures again, with the globals as they are now."""
        declared, self._function = self._function.declared, DeviceFunction(self.py_func, self.targetoptions)
        self._kernels = {
            argument_types: Kernel(self._function, argument_types) for argument_types in self._kernels
        }
        self._function.declared = declared

    def typeof_pyval(self, value: Any) -> types.Type:
        return parameters.type_of(_as_on_device(value))

    def specialize(self, *args: Any) -> Dispatcher:
        """A dispatcher for the types of these arguments alone."""
        if self.specialized:
            raise RuntimeError("Dispatcher already specialized")
        argument_types = tuple(map(self.typeof_pyval, args))
        if argument_types not in self.specializations:
            specialization = Dispatcher(self.py_func, self.targetoptions)
            specialization.declare([argument_types], specialized=True)
            self.specializations[argument_types] = specialization
        return self.specializations[argument_types]

    # Inspecting

    @property
    def overloads(self) -> dict[ArgTypes, Any]:
        return dict(self._kernels or self._function.overloads)

    @property
    def signatures(self) -> list[ArgTypes]:
        return list(self.overloads)

    @property
    def nopython_signatures(self) -> list[Any]:
        return [overload.signature for overload in self.overloads.values()]

    def inspect_types(self, file: IO[str] | None = None) -> None:
        for kernel in self._kernels.values():
            kernel.inspect_types(file)

    def _attribute(self, name: str, signature: Any) -> Any:
        if signature is not None:
            return getattr(self._kernels[tuple(sigutils.normalize_signature(signature)[0])], name)
        values = {argument_types: getattr(kernel, name) for argument_types, kernel in self._kernels.items()}
        return next(iter(values.values())) if self.specialized else values

    def get_shared_mem_per_block(self, signature: Any = None) -> Any:
        return self._attribute("shared_mem_per_block", signature)

    def get_local_mem_per_thread(self, signature: Any = None) -> Any:
        return self._attribute("local_mem_per_thread", signature)

    def get_const_mem_size(self, signature: Any = None) -> Any:
        return self._attribute("const_mem_size", signature)

    def get_max_threads_per_block(self, signature: Any = None) -> Any:
        return self._attribute("max_threads_per_block", signature)

    def get_regs_per_thread(self, signature: Any = None) -> NoReturn:
        raise refuse("the use of registers, which `get_regs_per_thread` asks for,")

    def inspect_asm(self, signature: Any = None) -> NoReturn:
        raise refuse("PTX, which `inspect_asm` shows,")

    def inspect_lto_ptx(self, signature: Any = None) -> NoReturn:
        raise refuse("PTX, which `inspect_lto_ptx` shows,")

    def inspect_llvm(self, signature: Any = None) -> NoReturn:
        raise refuse("NVVM IR, which `inspect_llvm` shows,")

    def inspect_sass(self, signature: Any = None) -> NoReturn:
        raise refuse("SASS, which `inspect_sass` shows,")

    def inspect_sass_cfg(self, signature: Any = None) -> NoReturn:
        raise refuse("SASS, which `inspect_sass_cfg` shows,")

    # Pickling

    def __reduce__(self) -> tuple[Any, ...]:
        """The function travels by value, since its name is bound to this object."""
        self._token = self._token or uuid.uuid4().hex
        self._pickled[self._token] = self
        return _unpickle, (
            self._token,
            _ByValue(self.py_func),
            self.targetoptions,
            self._function.declared,
            self.specialized,
        )


class _ByValue:
    def __init__(self, function: FunctionType) -> None:
        self.function = function

    def __reduce__(self) -> tuple[Any, ...]:
        # A function that calls itself reaches its own dispatcher again while it is being pickled.
        if self.function in _being_pickled:
            return tuple, ()
        _being_pickled.add(self.function)
        try:
            return bytes, (serialize.dumps(self.function),)
        finally:
            _being_pickled.discard(self.function)


_being_pickled: set[FunctionType] = set()


def _unpickle(
    token: str, function: bytes, options: dict[str, Any], declared: list[Any], specialized: bool
) -> Any:
    dispatcher = Dispatcher._pickled.get(token)
    if dispatcher is None:
        dispatcher = Dispatcher._pickled[token] = Dispatcher.__new__(Dispatcher)
        Dispatcher.__init__(dispatcher, serialize.loads(function), options)
        dispatcher._token = token
        if declared:
            signatures = [given if result is None else result(*given) for given, result in declared]
            dispatcher.declare(signatures, specialized=specialized)
    return dispatcher


def _is_interpreting() -> bool:
    try:
        return current_session().options.interpret
    except InvalidInputError:
        return False


def _as_on_device(value: Any) -> Any:
    """A stand-in with the type that `value` has as a kernel argument."""
    if isinstance(value, ArgHint):
        return _as_on_device(value.value)
    if isinstance(value, tuple):
        items = [_as_on_device(item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    on_device = as_device_array(value)
    if on_device is not None:
        return on_device.array[()] if isinstance(on_device, DeviceRecord) else on_device.array
    return np.asarray(value) if isinstance(value, np.ndarray) else value


CUDADispatcher = Dispatcher
