"""Types whose fields overlap or share a word: unions, and packed structs and unions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.coercion import check_fields, coerce, retyped
from drykernel.targets.cerebras.csl.encoding import leaves, number_bits, number_from_bits
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.operators import binary, bitcast, convert
from drykernel.targets.cerebras.csl.types import PackedType, UnionType
from drykernel.targets.cerebras.csl.values import Mixed, Value

if TYPE_CHECKING:
    from drykernel.targets.cerebras.csl.frames import Frame


def build_overlay(
    frame: Frame, of: UnionType | PackedType, names: Sequence[str], parts: Sequence[Value]
) -> Value:
    fields = of.variants if isinstance(of, UnionType) else of.fields
    is_union = isinstance(of, UnionType) or of.is_union
    if is_union and len(names) != 1:
        raise CompileError(f"a value of the union `{of}` names exactly one field")
    check_fields(of, [name for name in fields if name in names or not is_union], names)
    if isinstance(of, UnionType):
        part = coerce(frame, parts[0], of.variants[names[0]])
        return (Value if part.known else Mixed)(of, (names[0], part))
    packed = Value(of, 0)
    for name, part in zip(names, parts, strict=True):
        packed = with_packed_field(frame, packed, name, coerce(frame, part, of.fields[name][0]))
    return packed


def _field_bits(of: types.Type, name: str) -> tuple[types.IntType, types.Type, types.IntType, Value]:
    """The backing integer, the field's type, the unsigned type of its width, and its bit offset."""
    assert isinstance(of, PackedType)
    field, shift = of.fields[name]
    return of.base, field, types.integer(types.bit_width(field) or 0, False), Value(types.COMPTIME_INT, shift)


def packed_field(frame: Frame, packed: Value, name: str) -> Value:
    base, field, unsigned, shift = _field_bits(packed.type, name)
    return bitcast(frame, convert(frame, binary(frame, ">>", retyped(packed, base), shift), unsigned), field)


def with_packed_field(frame: Frame, packed: Value, name: str, part: Value) -> Value:
    base, _, unsigned, shift = _field_bits(packed.type, name)
    others = Value(base, int(base.highest) & ~(int(unsigned.highest) << shift.data))
    kept = binary(frame, "&", retyped(packed, base), others)
    bits = binary(frame, "<<", convert(frame, bitcast(frame, part, unsigned), base), shift)
    return retyped(binary(frame, "|", kept, bits), packed.type)


def variant(union: Value, name: str) -> Value:
    """A variant of a union that is not in memory."""
    of = union.type
    assert isinstance(of, UnionType)
    active, part = union.data
    if active == name:
        return part  # type: ignore[no-any-return]
    if not (of.reinterprets and union.known):
        raise CompileError(f"`{name}` is not the active variant of this union; `{active}` is")
    bits = 0
    for offset_bytes, leaf in leaves(part):
        bits |= number_bits(leaf) % (1 << 8 * leaf.type.size_bytes) << 8 * offset_bytes
    return number_from_bits(bits, of.variants[name])
