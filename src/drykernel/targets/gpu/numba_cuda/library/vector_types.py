"""`cuda.float32x4` and its kin, built from any mix of scalars and shorter vectors of the same element."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from numba.core import cgutils, errors, types

from drykernel.targets.gpu.numba_cuda.library import stubs
from drykernel.targets.gpu.numba_cuda.library.emit import Builder, Value
from drykernel.targets.gpu.numba_cuda.library.rules import Case, Context, Type, add_rule, case, spell
from drykernel.targets.gpu.numba_cuda.library.types import VectorType

vector_types = {
    f"{element}x{length}": VectorType(getattr(types, element), length)
    for element in stubs.VECTOR_ALIASES
    for length in stubs.VECTOR_LENGTHS
}


def _pack(parts: Sequence[Type], builder: Builder, *args: Value) -> Value:
    elements: list[Value] = []
    for part, arg in zip(parts, args, strict=True):
        is_vector = isinstance(part, VectorType)
        elements += cgutils.unpack_tuple(builder, arg, part.num_elements) if is_vector else [arg]
    return cgutils.pack_struct(builder, elements)


def _construct(vector: VectorType, typing: Context, args: tuple[Type, ...]) -> Case:
    element = vector.base_type
    parts = [arg if isinstance(arg, VectorType) and arg.base_type == element else element for arg in args]
    length = sum(getattr(part, "num_elements", 1) for part in parts)
    if length != vector.num_elements or None in map(typing.can_convert, args, parts):
        raise errors.TypingError(
            f"cuda.{vector} takes {vector.num_elements} values of {element}, as scalars or vectors, "
            f"not {spell(args)}"
        )
    return case(vector, parts, functools.partial(_pack, parts))


def register() -> None:
    for name, vector in vector_types.items():
        add_rule(stubs.function(name), functools.partial(_construct, vector))
