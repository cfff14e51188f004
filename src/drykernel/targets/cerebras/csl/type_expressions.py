"""Expressions that build types."""

from __future__ import annotations

import itertools
import math

from drykernel.targets.cerebras.csl import syntax, types
from drykernel.targets.cerebras.csl.coercion import coerce
from drykernel.targets.cerebras.csl.errors import MAX_ARRAY_ELEMENTS, CompileError, NotModelledError
from drykernel.targets.cerebras.csl.frames import (
    Frame,
    evaluate_integer,
    evaluate_type,
    translate_simple,
    translates,
)
from drykernel.targets.cerebras.csl.values import Value, integer, show, type_value


def _sized_type(frame: Frame, node: syntax.Node) -> types.Type:
    of = evaluate_type(frame, node)
    if of is types.ANYOPAQUE or of is types.ANYTYPE:
        raise CompileError(f"`{of}` cannot be the type of a field or an element", node.span)
    return of


@translates(syntax.ArrayType)
@translate_simple
def _array_type(node: syntax.ArrayType, frame: Frame) -> Value:
    shape = tuple(evaluate_integer(frame, size, "an array's size") for size in node.shape)
    element = _sized_type(frame, node.element)
    if min(shape) < 0:
        raise CompileError(f"an array cannot have the negative size {show(integer(min(shape)))}", node.span)
    if isinstance(element, types.ArrayType):
        raise CompileError("an array cannot hold arrays: write `[m, n]T` for two dimensions", node.span)
    if max(math.prod(shape), *shape) > MAX_ARRAY_ELEMENTS:
        raise NotModelledError(f"this array exceeds the limit of {MAX_ARRAY_ELEMENTS:,} elements", node.span)
    return type_value(types.array(shape, element))


@translates(syntax.PointerType)
@translate_simple
def _pointer_type(node: syntax.PointerType, frame: Frame) -> Value:
    target = evaluate_type(frame, node.target)
    is_function = isinstance(target, types.FunctionType)
    if target.comptime_only and not is_function:
        raise CompileError(f"`{target}` exists only at compile time, so nothing can point to it", node.span)
    return type_value(types.pointer(target, many=node.many, const=node.const or is_function))


@translates(syntax.FunctionType)
@translate_simple
def _function_type(node: syntax.FunctionType, frame: Frame) -> Value:
    parameters = tuple(evaluate_type(frame, parameter) for parameter in node.parameters)
    return type_value(types.function(parameters, evaluate_type(frame, node.result), is_task=node.is_task))


@translates(syntax.ContainerType)
@translate_simple
def _container_type(node: syntax.ContainerType, frame: Frame) -> Value:
    fields = {name: _sized_type(frame, field) for name, field in node.fields.items()}
    parts = ", ".join(f"{name}: {of}" for name, of in fields.items())
    name = node.name or f"{'union' if node.is_union else 'struct'} {{{parts[:200]}}}"
    made: types.Type
    if node.qualifier == "packed":
        made = _packed_type(node, name, fields)
    elif node.is_union:
        made = types.UnionType(name, fields, reinterprets=node.qualifier == "extern")
    else:
        made = types.StructType(name, list(fields), list(fields.values()))
    return type_value(types.declared((node.span, tuple(fields.items())), made))


def _packed_type(node: syntax.ContainerType, name: str, fields: dict[str, types.Type]) -> types.PackedType:
    widths = []
    for field, of in fields.items():
        width = types.bit_width(of)
        if isinstance(of, types.PointerType):
            raise NotModelledError("pointers in packed types are not modelled", node.fields[field].span)
        if width is None:
            raise CompileError(f"a packed type cannot hold `{of}`", node.fields[field].span)
        widths.append(width)
    if node.is_union and len(set(widths)) > 1:
        raise CompileError("the fields of a packed union must all have the same width", node.span)
    shifts = itertools.repeat(0) if node.is_union else itertools.accumulate(widths, initial=0)
    placed = {field: (of, shift) for (field, of), shift in zip(fields.items(), shifts, strict=False)}
    return types.PackedType(
        name, placed, max(widths, default=0) if node.is_union else sum(widths), node.is_union
    )


@translates(syntax.EnumType)
@translate_simple
def _enum_type(node: syntax.EnumType, frame: Frame) -> Value:
    base = types.U16 if node.base is None else evaluate_type(frame, node.base)
    if not isinstance(base, types.IntType) or base.comptime_only:
        raise CompileError(f"an enum is based on a fixed-width integer type, not `{base}`", node.span)
    given: dict[str, int] = {}
    for name, expression in node.members.items():
        if expression is not None:
            number = evaluate_integer(frame, expression, "the value of an enum's member")
            if number in given.values():
                raise CompileError(f"two members of this enum have the value {number}", expression.span)
            given[name] = number
    taken = set(given.values())
    free = (number for number in itertools.count() if number not in taken)
    members = {name: given[name] if name in given else next(free) for name in node.members}
    frame.span = node.span
    for number in members.values():
        coerce(frame, integer(number), base)
    made = types.EnumType(node.name or f"enum({base})", base, members)
    return type_value(types.declared((node.span, base, tuple(members.items())), made))
