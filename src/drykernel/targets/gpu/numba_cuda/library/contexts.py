"""Mixins that put the library ahead of Numba's CPU rules. List them first among a context's bases."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.core.base import BaseContext as TargetContext
from numba.core.typing.context import BaseContext as TypingContext
from numba.core.typing.templates import AbstractTemplate

from drykernel.targets.gpu.numba_cuda.library import (
    cache_hints,
    floats,
    halves,
    intrinsics,
    operators,
    printing,
    stubs,
    vector_types,
)
from drykernel.targets.gpu.numba_cuda.library.casts import HALF_FORMATS, device_cast
from drykernel.targets.gpu.numba_cuda.library.emit import I16, Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rules import (
    RULES,
    Case,
    Context,
    Lowering,
    Signature,
    Type,
    find_case,
    find_lowering,
)
from drykernel.targets.gpu.numba_cuda.library.types import VectorType, as_dtype, bfloat16, with_device_models

# The 16-bit rules come first: they match exactly, and the others would widen.
for _part in (halves, floats, operators, intrinsics, cache_hints, printing, vector_types):
    _part.register()


def _has_rule(value: object) -> bool:
    return callable(value) and type(value).__hash__ is not None and value in RULES


@functools.cache
def _template(function: object, typing_key: object) -> type:
    def generic(self: Any, args: tuple[Type, ...], keywords: dict[str, Type]) -> Signature:
        found = None if keywords else find_case(self.context, function, args)
        return found and found.signature

    members = {"key": typing_key, "generic": generic, "get_impl_key": lambda self, signature: function}
    return type("DeviceLibrary", (AbstractTemplate,), members)


@functools.cache
def _function_type(function: object, known: Type | None) -> Type:
    """Our template, then Numba's. It must stay alive: it remembers which one typed each call."""
    if known is None:
        return types.Function(_template(function, function))
    return types.Function((_template(function, known.typing_key), *known.templates))


class _BitCount(AbstractTemplate):
    """The method is `cuda.popc`, so a negative number counts in two's complement."""

    key = stubs.function("popc")

    def generic(self, args: tuple[Type, ...], keywords: dict[str, Type]) -> Signature:
        return None if args or keywords else self.this().replace(recvr=self.this)


class DeviceTyping(TypingContext):
    def resolve_value_type(self, value: object) -> Type:
        if _has_rule(value):
            return _function_type(value, self._lookup_global(value))
        if isinstance(value, np.generic) and value.dtype.name == "bfloat16":
            return bfloat16
        return super().resolve_value_type(value)

    def resolve_function_type(self, function: object, args: Sequence[Type], keywords: Any) -> Signature:
        # Operators arrive as themselves, not as types.
        if _has_rule(function):
            function = self.resolve_value_type(function)
        return super().resolve_function_type(function, args, keywords)

    def resolve_getattr(self, owner: Type, attribute: str) -> Type:
        if isinstance(owner, VectorType) and attribute in owner.attr_names:
            return owner.base_type
        if isinstance(owner, types.Integer) and attribute == "bit_count":
            return types.BoundFunction(_BitCount, types.unliteral(owner))
        return super().resolve_getattr(owner, attribute)

    def unify_pairs(self, first: Type, second: Type) -> Type:
        # Numba asks NumPy to unify numbers, and NumPy has no bfloat16.
        if first != second and isinstance(first, types.Number) and isinstance(second, types.Number):
            first, second = (types.float32 if each == bfloat16 else each for each in (first, second))
        return super().unify_pairs(first, second)


class DeviceArithmetic(TargetContext):
    @property
    def data_model_manager(self) -> Any:
        return self._device_models

    @data_model_manager.setter
    def data_model_manager(self, data_models: Any) -> None:
        self._device_models = with_device_models(data_models)

    def get_function(self, function: Any, signature: Signature, _firstcall: bool = True) -> Any:
        signature = signature.as_function()
        lowering = self._device_lowering(function, signature)
        if lowering is None:
            return super().get_function(function, signature, _firstcall)
        return lambda builder, args, loc=None: lowering(self, builder, args)

    def _device_lowering(self, function: Any, signature: Signature) -> Lowering | None:
        key = function.get_impl_key(signature) if isinstance(function, types.Callable) else function
        if found := find_case(self.typing_context, key, _plain(signature.args)):
            return functools.partial(_lower_converted, found, signature)
        return (self.fastmath and operators.fast_lowering(key, signature)) or find_lowering(key, signature)

    def cast(self, builder: Builder, value: Value, source: Type, target: Type) -> Value:
        converted = device_cast(self, builder, value, source, target)
        return super().cast(builder, value, source, target) if converted is None else converted

    def get_constant_generic(self, builder: Builder, kind: Type, value: Any) -> Value:
        if kind in HALF_FORMATS:
            return I16(int(np.array(value, as_dtype(kind)).view(np.uint16)))
        return super().get_constant_generic(builder, kind, value)

    def get_getattr(self, owner: Type, attribute: str) -> Any:
        if isinstance(owner, VectorType):
            position = owner.attr_names.index(attribute)
            return lambda context, builder, kind, value, name: builder.extract_value(value, position)
        return super().get_getattr(owner, attribute)


def _plain(args: Sequence[Type]) -> list[Type]:
    return [types.unliteral(arg) for arg in args]


def _lower_converted(
    found: Case, wanted: Signature, context: Context, builder: Builder, args: Sequence[Value]
) -> Value:
    """Numba's own lowerings ask for signatures that are not ours, such as an integer `math.floor`."""
    pairs = zip(args, wanted.args, found.signature.args, strict=True)
    result = found.lower(context, builder, [context.cast(builder, *pair) for pair in pairs])
    return context.cast(builder, result, found.signature.return_type, wanted.return_type)
