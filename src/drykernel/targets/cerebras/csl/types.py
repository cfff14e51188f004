"""CSL's types. Equal types are the same object, so compare them with `is`.

`size_bytes` is the room that a value takes in the machine model, where pointers and descriptors also say
which object they point into. `device_bytes` is what it takes on a wafer, and counts against a PE's memory.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence

from drykernel.targets.cerebras.csl.errors import MAX_ARRAY_ELEMENTS, NotModelledError
from drykernel.targets.cerebras.image.layout import POINTER_BYTES

WORD_BYTES = 2


class Type:
    """A type with no parts; the subclasses are the others."""

    def __init__(self, name: str, size_bytes: int = WORD_BYTES, *, comptime_only: bool = False) -> None:
        self.name = name
        self.size_bytes = size_bytes
        self.device_bytes = size_bytes
        self.align_bytes = min(max(size_bytes, 1), WORD_BYTES)
        self.comptime_only = comptime_only

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__


class IntType(Type):
    """`iN`, `uN`, or with no bits given `comptime_int`."""

    def __init__(self, name: str, bits: int | None, signed: bool) -> None:
        width = 64 if bits is None else bits
        super().__init__(name, _storage_bytes(width), comptime_only=bits is None)
        self.bits = width
        self.signed = signed
        self.lowest: int | float = -math.inf
        self.highest: int | float = math.inf
        if bits is not None:
            self.lowest = -(1 << bits >> 1) if signed else 0
            self.highest = self.lowest + (1 << bits) - 1


class FloatType(Type):
    def __init__(self, name: str, bits: int) -> None:
        super().__init__(name, bits // 8, comptime_only=bits == 64)
        self.bits = bits


class IdType(Type):
    """A number that names something of the machine, such as a color or a queue. A `u16` at run time."""


class EnumType(Type):
    def __init__(self, name: str, base: IntType, members: dict[str, int]) -> None:
        super().__init__(name, base.size_bytes)
        self.base = base
        self.members = members


class ArrayType(Type):
    def __init__(self, shape: tuple[int, ...], element: Type) -> None:
        self.shape = shape
        self.element = element
        self.count = math.prod(shape)
        name = f"[{', '.join(map(str, shape))}]{element}"
        super().__init__(name, self.count * element.size_bytes, comptime_only=element.comptime_only)
        self.device_bytes = self.count * element.device_bytes
        self.align_bytes = element.align_bytes


class PointerType(Type):
    """`*T`, or with `many` `[*]T`."""

    def __init__(self, target: Type, many: bool, const: bool) -> None:
        super().__init__(f"{'[*]' if many else '*'}{'const ' if const else ''}{target}", POINTER_BYTES)
        self.device_bytes = WORD_BYTES
        self.target = target
        self.many = many
        self.const = const


class FunctionType(Type):
    def __init__(self, parameters: tuple[Type, ...], result: Type, is_task: bool) -> None:
        name = f"{'task' if is_task else 'fn'}({', '.join(map(str, parameters))}) {result}"
        super().__init__(name, comptime_only=True)
        self.parameters = parameters
        self.result = result
        self.is_task = is_task


class RecordType(Type):
    """A value made of fields. Programs can name the fields of a `StructType` only."""

    def __init__(
        self,
        name: str,
        names: Sequence[str],
        fields: Sequence[Type],
        *,
        offsets: Sequence[int] | None = None,
        size_bytes: int | None = None,
        device_bytes: int | None = None,
    ) -> None:
        """Fields lie in order unless `offsets` and `size_bytes` give the layout that the machine expects."""
        self.names = tuple(names)
        self.fields = tuple(fields)
        self.index = {field: position for position, field in enumerate(names)}
        in_order, end = [], 0
        for field in fields:
            end += -end % field.align_bytes
            in_order.append(end)
            end += field.size_bytes
        self.offsets = tuple(in_order if offsets is None else offsets)
        size = end + end % WORD_BYTES if size_bytes is None else size_bytes
        super().__init__(name, size, comptime_only=any(field.comptime_only for field in fields))
        self.device_bytes = sum(f.device_bytes for f in fields) if device_bytes is None else device_bytes


class StructType(RecordType):
    """A struct. A tuple is an anonymous one with no field names."""

    anonymous = False

    @property
    def is_tuple(self) -> bool:
        return not self.names and self.anonymous


class UnionType(Type):
    """An untagged union. With `reinterprets`, any variant may be read."""

    def __init__(self, name: str, variants: dict[str, Type], reinterprets: bool) -> None:
        size = max((variant.size_bytes for variant in variants.values()), default=0)
        super().__init__(name, size, comptime_only=any(t.comptime_only for t in variants.values()))
        self.variants = variants
        self.reinterprets = reinterprets


class PackedType(Type):
    """A packed struct or union: an unsigned integer, with each field at a bit offset."""

    def __init__(self, name: str, fields: dict[str, tuple[Type, int]], bits: int, is_union: bool) -> None:
        self.base = integer(bits, False)
        super().__init__(name, self.base.size_bytes)
        self.fields = fields
        self.is_union = is_union


class RangeType(RecordType):
    def __init__(self, element: IntType) -> None:
        super().__init__(f"range({element})", ("start", "stop", "step"), (element,) * 3)
        self.element = element


def _storage_bytes(bits: int) -> int:
    return next((size for size in (1, 2, 4) if bits <= 8 * size), -(-bits // 64) * 8)


@functools.cache
def integer(bits: int, signed: bool, /) -> IntType:
    return IntType(f"{'i' if signed else 'u'}{bits}", bits, signed)


@functools.cache
def array(shape: tuple[int, ...], element: Type, /) -> ArrayType:
    return ArrayType(shape, element)


_pointer = functools.cache(PointerType)
_function = functools.cache(FunctionType)
range_of = functools.cache(RangeType)


def pointer(target: Type, *, many: bool = False, const: bool = False) -> PointerType:
    return _pointer(target, many, const)


def function(parameters: tuple[Type, ...], result: Type, *, is_task: bool = False) -> FunctionType:
    return _function(parameters, result, is_task)


@functools.cache
def anonymous_struct(names: tuple[str, ...], fields: tuple[Type, ...], /) -> StructType:
    parts = [f".{n}: {t}" for n, t in zip(names, fields, strict=True)] if names else map(str, fields)
    text = ", ".join(parts)
    struct = StructType(f"{{{text if len(text) < 200 else text[:200] + '...'}}}", names, fields)
    struct.anonymous = True
    if struct.size_bytes > 8 * MAX_ARRAY_ELEMENTS:
        raise NotModelledError(f"this struct exceeds the limit of {8 * MAX_ARRAY_ELEMENTS:,} bytes")
    return struct


_declared: dict[Hashable, Type] = {}


def declared(identity: Hashable, candidate: Type) -> Type:
    """The one type for a declaration, identified by its place in the source and its parts."""
    return _declared.setdefault(identity, candidate)


def bit_width(of: Type) -> int | None:
    """The bits that `@bitcast` and packed structs see, or None if the type has no such width."""
    if isinstance(of, IntType | FloatType):
        return None if of.comptime_only else of.bits
    if isinstance(of, EnumType | PackedType):
        return of.base.bits
    if isinstance(of, PointerType | IdType):
        return 8 * WORD_BYTES
    return 1 if of is BOOL else None


def is_scalar(of: Type) -> bool:
    """Whether a run-time value of this type fits one register."""
    return of is BOOL or isinstance(of, IntType | FloatType | IdType | EnumType | PointerType | PackedType)


VOID = Type("void")
BOOL = Type("bool")
TYPE = Type("type", comptime_only=True)
STRING = Type("comptime_string", comptime_only=True)
MODULE = Type("imported_module", comptime_only=True)
ANY_STRUCT = Type("comptime_struct", comptime_only=True)
ANYTYPE = Type("anytype", comptime_only=True)
ANYOPAQUE = Type("anyopaque")
# The type of `return`, `break` and `continue`, and of whatever always ends in one.
NORETURN = Type("noreturn")

COMPTIME_INT = IntType("comptime_int", None, True)
I8, I16, I32, I64 = (integer(bits, True) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (integer(bits, False) for bits in (8, 16, 32, 64))

COMPTIME_FLOAT = FloatType("comptime_float", 64)
F32 = FloatType("f32", 32)
F16 = FloatType("f16", 16)
BF16 = FloatType("bf16", 16)
CB16 = FloatType("cb16", 16)

COLOR = IdType("color")
DIRECTION = IdType("direction")
INPUT_QUEUE = IdType("input_queue")
OUTPUT_QUEUE = IdType("output_queue")
UT_ID = IdType("ut_id")
DATA_TASK_ID = IdType("data_task_id")
LOCAL_TASK_ID = IdType("local_task_id")
CONTROL_TASK_ID = IdType("control_task_id")
