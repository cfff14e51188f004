"""All that the interpreter asks of the compiler."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, extending, target_extension, types, utils

from drykernel.core.spans import Span
from drykernel.targets.gpu.numba_cuda.compiler import context, linker, loader
from drykernel.targets.gpu.numba_cuda.compiler.functions import DeviceFunction, device_function
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I32, I64, POINTER, VOID
from drykernel.targets.gpu.numba_cuda.compiler.registry import TARGET

Type = Any
_JUMP_BUFFER_BYTES = 1024


class Trapped(Exception):
    """Compiled code raised. The arguments are the exception's class and its own arguments."""


def value_type(value: object) -> Type:
    with context.compiling():
        return context.descriptor.typing_context.resolve_value_type(value)


@functools.cache
def resolve(function: object, argtypes: tuple[Type, ...]) -> tuple[object, Any]:
    """What the target context knows `function` as, and the signature of this call."""
    with context.compiling():
        typing = context.descriptor.typing_context
        kind = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(kind, argtypes, {})
    if signature is None:
        raise errors.TypingError(f"{function} does not take {argtypes}")
    return kind, signature


def infer(function: FunctionType, argtypes: tuple[Type, ...], options: Mapping[str, Any]) -> tuple[Any, Type]:
    """The types of the function's variables, and of its result."""
    compiled = DeviceFunction(function, options).compile(argtypes)
    return compiled.fndesc.typemap, compiled.signature.return_type


def unified(kinds: list[Type]) -> Type | None:
    with context.compiling():
        return context.descriptor.typing_context.unify_types(*map(types.unliteral, kinds)) if kinds else None


def options_of(dispatcher: object) -> Mapping[str, Any]:
    return device_function(dispatcher).targetoptions


def declared_signature(dispatcher: object, argtypes: tuple[Type, ...]) -> Any:
    """Which of the signatures that the user wrote a call takes. None if there are none."""
    return resolve(dispatcher, argtypes)[1] if device_function(dispatcher).declared else None


def overload_source(
    function: object, argtypes: tuple[Type, ...], literals: tuple[Type, ...], keywords: dict[str, Type]
) -> FunctionType | None:
    """The Python function that an `@overload` or `@register_jitable` supplies for this call.

    `literals` are the argument types with the values of the constant ones.
    """
    with context.compiling():
        templates = tuple(getattr(value_type(function), "templates", ()))
        target = target_extension.target_registry[TARGET]
        for template in utils.order_by_target_specificity(target, templates) if templates else ():
            supplier = getattr(template, "_overload_func", None)
            for given in (literals, argtypes) if template.prefer_literal else (argtypes, literals):
                with contextlib.suppress(errors.NumbaError, TypeError):
                    if supplier and isinstance(source := supplier(*given, **keywords), FunctionType):
                        return source
    return None


@functools.cache
def overloaded_attribute(owner: Type, name: str) -> tuple[object, bool] | None:
    """The function behind an `@overload_attribute` or `@overload_method`, and whether it is a method."""
    with context.compiling():
        found = context.descriptor.typing_context.find_matching_getattr_template(owner, name)
    function = found and getattr(found["template"], "_overload_func", None)
    return function and (function, isinstance(found["return_type"], types.BoundFunction))


def native_procedure(build: Callable[[Any, Any], None]) -> Callable[[], None]:
    """Compile what `build(target_context, builder)` emits. Calling the result may raise `Trapped`.

    The code runs on a Python thread's stack, where the machine cannot switch threads. So its loops take no
    fuel, and a trap jumps back to the start and is raised from there.
    """
    jump_buffer = ctypes.create_string_buffer(_JUMP_BUFFER_BYTES)
    trap_code = ctypes.c_int32(-1)
    jump_address = I64(ctypes.addressof(jump_buffer)).inttoptr(POINTER)

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        mark = cgutils.get_or_insert_function(builder.module, ir.FunctionType(I32, [POINTER]), "_setjmp")
        mark.attributes.add("returns_twice")
        with builder.if_then(builder.icmp_signed("==", builder.call(mark, [jump_address]), I32(0))):
            build(target, builder)

    body = extending.intrinsic(target=TARGET)(lambda typing: (types.none(), generate))

    def procedure() -> None:
        body()

    with context.compiling():
        compiled = DeviceFunction(procedure, {}).compile(())
        compiled.library.add_ir_module(_own_hooks(jump_address, ctypes.addressof(trap_code)))
        image = linker.link(compiled, Span(__file__, 1))
    code = loader.LoadedCode(image)
    entry = ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(code.entry_address)

    def run(keep_alive: object = (code, jump_buffer)) -> None:
        entry(bytes(8))
        if trap_code.value >= 0:
            trap, trap_code.value = image.traps[trap_code.value], -1
            raise Trapped(trap.exception, *trap.arguments)

    return run


def _own_hooks(jump_address: ir.Value, trap_code_address: int) -> ir.Module:
    module = context.descriptor.target_context.create_module("scalar_hooks")

    def define(name: str, *parameters: ir.Type) -> ir.IRBuilder:
        return ir.IRBuilder(ir.Function(module, ir.FunctionType(VOID, parameters), name).append_basic_block())

    define("dk_refuel", POINTER).ret_void()
    define("dk_loop", POINTER, POINTER, I64).ret_void()
    trap = define("dk_trap", POINTER, I32)
    trap.store(trap.function.args[1], I64(trap_code_address).inttoptr(I32.as_pointer()))
    trap.call(ir.Function(module, ir.FunctionType(VOID, [POINTER, I32]), "_longjmp"), [jump_address, I32(1)])
    trap.unreachable()
    return module
