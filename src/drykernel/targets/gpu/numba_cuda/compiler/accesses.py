"""Loads and stores that go through the machine's hooks, and indexing with per-axis bounds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.np import arrayobj

from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.compiler import hooks, taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import frame_of
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I8, I32, I64
from drykernel.targets.gpu.numba_cuda.compiler.registry import lowering_registry

lower = lowering_registry.lower


def load(
    context: Any, builder: ir.IRBuilder, item: types.Type, address: ir.Value, align: int | None
) -> ir.Value:
    model = context.data_model_manager[item]
    if isinstance(item, types.Record):
        # A record's value is its address: only its fields are accessed.
        return model.load_from_data_pointer(builder, address, align)
    frame = frame_of(builder)
    size, alignment, is_word = _layout(context, model.get_data_type(), align)
    if is_word:
        loaded = hooks.call(builder, f"dk_load{size}", [frame.site(builder), address])
    else:
        loaded = hooks.call(builder, "dk_load_bytes", [frame.site(builder), address, size, alignment])
    frame.note_load(builder, loaded)
    return frame.set_taints(
        model.load_from_data_pointer(builder, address, align), taint.fitted([loaded], item)
    )


def store(
    context: Any,
    builder: ir.IRBuilder,
    item: types.Type,
    value: ir.Value,
    address: ir.Value,
    align: int | None,
) -> None:
    if isinstance(item, types.Record):
        _copy_record(context, builder, item, value, address)
        return
    frame = frame_of(builder)
    stored = taint.as_value(frame.taint_of(builder, value) if taint.count(item) == 1 else None)
    data = context.data_model_manager[item].as_data(builder, value)
    size, alignment, is_word = _layout(context, data.type, align)
    if is_word:
        hooks.call(
            builder, f"dk_store{size}", [frame.site(builder), address, hooks.to_bits(builder, data), stored]
        )
    else:
        copy = cgutils.alloca_once_value(builder, data)
        hooks.call(builder, "dk_store_bytes", [frame.site(builder), address, copy, size, alignment, stored])
    builder.store(data, address, align=align)


def _layout(context: Any, data_type: ir.Type, align: int | None) -> tuple[int, int, bool]:
    size = context.get_abi_sizeof(data_type)
    alignment = align or context.get_abi_alignment(data_type)
    return size, alignment, hooks.is_scalar(data_type) and size == alignment and size <= 8


def _copy_record(context: Any, builder: ir.IRBuilder, record: types.Record, source: Any, target: Any) -> None:
    """Field by field, so that one undefined field does not spoil the others."""
    align = None if record.aligned else 1
    end = 0
    for name in sorted(record.fields, key=record.offset):
        field, offset = record.typeof(name), record.offset(name)
        item, count = (field.dtype, field.nitems) if isinstance(field, types.NestedArray) else (field, 1)
        data_type = context.get_data_type(item)
        _copy_padding(builder, source, target, end, offset)
        end = max(end, offset + count * context.get_abi_sizeof(data_type))
        first_source = cgutils.get_record_member(builder, source, offset, data_type)
        first_target = cgutils.get_record_member(builder, target, offset, data_type)
        with cgutils.for_range(builder, I64(count)) as loop:
            value = load(context, builder, item, builder.gep(first_source, [loop.index]), align)
            store(context, builder, item, value, builder.gep(first_target, [loop.index]), align)
    _copy_padding(builder, source, target, end, record.size)


def _copy_padding(builder: ir.IRBuilder, source: ir.Value, target: ir.Value, start: int, stop: int) -> None:
    if start < stop:
        padding = ir.ArrayType(I8, stop - start)
        source, target = (cgutils.get_record_member(builder, end, start, padding) for end in (source, target))
        site = frame_of(builder).site(builder)
        hooks.call(builder, "dk_store_bytes", [site, target, source, stop - start, 1, 0])
        builder.store(builder.load(source), target)


def split_index(
    builder: ir.IRBuilder, index_type: types.Type, index: ir.Value
) -> tuple[list[Any], list[Any]]:
    """The types and values of a subscript's parts. Using an undefined one is reported."""
    frame = frame_of(builder)
    frame.use(builder, frame.taint_of(builder, index), Use.INDEX)
    if isinstance(index_type, types.BaseTuple):
        return list(index_type), cgutils.unpack_tuple(builder, index, len(index_type))
    return [index_type], [index]


def locate(
    context: Any,
    builder: ir.IRBuilder,
    array_type: types.Array,
    value: ir.Value,
    index: tuple[Sequence[Any], Sequence[Any]],
    *,
    is_write: bool,
) -> tuple[ir.Value, list[ir.Value], list[ir.Value]]:
    """Check the bounds, and return the address, shape and strides of what `index` selects."""
    kinds, parts = arrayobj.normalize_indices(context, builder, *index)
    if any(isinstance(kind, types.Buffer | types.Sequence) for kind in kinds):
        raise errors.TypingError("indexing with an array or a sequence is not supported in device code")
    subscripts: list[ir.Value] = []
    checked: list[tuple[int, bool]] = []
    spelt_out = sum(isinstance(kind, types.Integer | types.SliceType) for kind in kinds)
    for kind, part in zip(kinds, parts, strict=True):
        if isinstance(kind, types.Integer):
            checked.append((len(subscripts), kind.signed))
            subscripts.append(context.cast(builder, part, kind, types.int64))
        elif isinstance(kind, types.SliceType):
            subscripts.append(I64(0))
        elif kind is types.ellipsis:
            subscripts += [I64(0)] * (array_type.ndim - spelt_out)
    model = context.data_model_manager[array_type]
    data = model.get(builder, value, "data")
    shape = cgutils.unpack_tuple(builder, model.get(builder, value, "shape"))
    positions = _check_bounds(builder, data, subscripts, shape, checked, is_write=is_write)
    if len(checked) == len(kinds) == array_type.ndim:
        # Numba's general indexing emits several times as much code, which long kernels would feel.
        layout = array_type.layout
        strides = cgutils.unpack_tuple(builder, model.get(builder, value, "strides")) if layout == "A" else []
        return cgutils.get_item_pointer2(context, builder, data, shape, strides, layout, positions), [], []
    array = context.make_array(array_type)(context, builder, value)
    address, shape, strides = arrayobj.basic_indexing(context, builder, array_type, array, kinds, parts)
    return address, shape, strides


def _check_bounds(
    builder: ir.IRBuilder,
    data: ir.Value,
    subscripts: list[ir.Value],
    shape: list[ir.Value],
    axes: list[tuple[int, bool]],
    *,
    is_write: bool,
) -> list[ir.Value]:
    """Check each of `axes`, given with whether its subscript wraps, and return the wrapped subscripts."""
    positions, outside = [], []
    for axis, wraps in axes:
        position, size = subscripts[axis], shape[axis]
        if wraps:
            is_negative = builder.icmp_signed("<", position, I64(0))
            position = builder.select(is_negative, builder.add(position, size), position)
        positions.append(position)
        outside.append(builder.icmp_unsigned(">=", position, size))
    if not axes:
        return positions
    with builder.if_then(functools.reduce(builder.or_, outside), likely=False):
        first = I32(axes[-1][0])
        for place in reversed(range(len(axes) - 1)):
            first = builder.select(outside[place], I32(axes[place][0]), first)
        frame = frame_of(builder)
        written = frame.spill(builder, [*subscripts, *shape])
        sizes = builder.gep(written, [I64(0), I64(len(subscripts))])
        arguments = [frame.site(builder), data, is_write, first, len(subscripts), written, len(shape), sizes]
        hooks.call(builder, "dk_out_of_bounds", arguments)
        builder.unreachable()
    return positions


@lower(operator.getitem, types.Array, types.Integer)
@lower(operator.getitem, types.Array, types.BaseTuple)
def _get_item(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    array_type, index_type = signature.args
    index = split_index(builder, index_type, args[1])
    address, shape, strides = locate(context, builder, array_type, args[0], index, is_write=False)
    if isinstance(signature.return_type, types.Buffer):
        array = context.make_array(array_type)(context, builder, args[0])
        view = arrayobj.make_view(
            context, builder, array_type, array, signature.return_type, address, shape, strides
        )
        return view._getvalue()
    return arrayobj.load_item(context, builder, array_type, address)


@lower(operator.setitem, types.Array, types.Any, types.Any)
def _set_item(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
    array_type, index_type, value_type = signature.args
    index = split_index(builder, index_type, args[1])
    address, shape, strides = locate(context, builder, array_type, args[0], index, is_write=True)
    _assign(context, builder, array_type, (address, shape, strides), value_type, args[2])


def _assign(
    context: Any,
    builder: ir.IRBuilder,
    array_type: types.Array,
    target: tuple[ir.Value, list[ir.Value], list[ir.Value]],
    value_type: types.Type,
    value: ir.Value,
) -> None:
    """Fill the target element by element. As on a device, an overlapping source is not copied first."""
    address, shape, strides = target
    frame = frame_of(builder)

    def put(item_type: types.Type, item: ir.Value, position: Sequence[ir.Value]) -> None:
        element = cgutils.get_item_pointer2(context, builder, address, shape, strides, "A", position)
        item = context.cast(builder, item, item_type, array_type.dtype)
        arrayobj.store_item(context, builder, array_type, item, element)

    if not shape and not isinstance(value_type, types.Array):
        put(value_type, value, [])
    elif isinstance(value_type, types.Array):
        source = context.make_array(value_type)(context, builder, value)
        source_strides = _broadcast(context, builder, value_type, source, shape)
        with cgutils.loop_nest(builder, shape, I64) as position:
            element = cgutils.get_item_pointer2(
                context, builder, source.data, shape, source_strides, "A", position
            )
            put(value_type.dtype, arrayobj.load_item(context, builder, value_type, element), position)
    elif isinstance(value_type, types.BaseTuple) and len(shape) == 1:
        _require_size(context, builder, builder.icmp_signed("==", shape[0], I64(len(value_type))))
        for number, taints in enumerate(taint.of_items(frame.taints_of(value) or [], value_type)):
            put(
                value_type[number],
                frame.set_taints(builder.extract_value(value, number), taints),
                [I64(number)],
            )
    else:
        with cgutils.loop_nest(builder, shape, I64) as position:
            put(value_type, value, position)


def _broadcast(
    context: Any, builder: ir.IRBuilder, source_type: types.Array, source: Any, shape: list[ir.Value]
) -> list[ir.Value]:
    """The strides with which `source` covers `shape`."""
    sizes = cgutils.unpack_tuple(builder, source.shape, source_type.ndim)
    steps = cgutils.unpack_tuple(builder, source.strides, source_type.ndim)
    strides = [I64(0)] * len(shape)
    for back in range(1, source_type.ndim + 1):
        fits = is_single = builder.icmp_signed("==", sizes[-back], I64(1))
        if back <= len(shape):
            fits = builder.or_(is_single, builder.icmp_signed("==", sizes[-back], shape[-back]))
            strides[-back] = builder.select(is_single, I64(0), steps[-back])
        _require_size(context, builder, fits)
    return strides


def _require_size(context: Any, builder: ir.IRBuilder, fits: ir.Value) -> None:
    with builder.if_then(builder.not_(fits), likely=False):
        context.call_conv.return_user_exc(
            builder, ValueError, ("cannot assign slice from input of different size",)
        )


@lowering_registry.lower_setattr_generic(types.Record)
def _set_field(context: Any, builder: ir.IRBuilder, signature: Any, args: Any, name: str) -> None:
    record, value_type = signature.args
    field = record.typeof(name)
    if not isinstance(field, types.NestedArray):
        arrayobj.record_setattr(context, builder, signature, args, name)
        return
    view = context.make_array(field)(
        context, builder, arrayobj.record_getattr(context, builder, record, args[0], name)
    )
    target = (view.data, [I64(size) for size in field.shape], [I64(step) for step in field.strides])
    _assign(context, builder, field, target, value_type, args[1])


def _check_flat(context: Any, builder: ir.IRBuilder, signature: Any, args: Any, *, is_write: bool) -> None:
    flat_type, index_type = signature.args[:2]
    iterator = arrayobj.make_array_flat_cls(flat_type)(context, builder, value=args[0])
    array = context.make_array(flat_type.array_type)(context, builder, iterator.array)
    _, [index] = split_index(builder, index_type, args[1])
    index = context.cast(builder, index, index_type, types.int64)
    # Numba does not wrap a negative index into `flat`.
    _check_bounds(builder, array.data, [index], [array.nitems], [(0, False)], is_write=is_write)


@lower(operator.getitem, types.NumpyFlatType, types.Integer)
def _get_flat(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    _check_flat(context, builder, signature, args, is_write=False)
    return arrayobj.iternext_numpy_getitem(context, builder, signature, args)


@lower(operator.setitem, types.NumpyFlatType, types.Integer, types.Any)
def _set_flat(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    _check_flat(context, builder, signature, args, is_write=True)
    return arrayobj.iternext_numpy_getitem_any(context, builder, signature, args)


def _pointee(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    _, [index] = split_index(builder, signature.args[1], args[1])
    return builder.gep(args[0], [context.cast(builder, index, signature.args[1], types.int64)])


@lower(operator.getitem, types.CPointer, types.Integer)
def _get_pointee(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    return load(context, builder, signature.args[0].dtype, _pointee(context, builder, signature, args), None)


@lower(operator.setitem, types.CPointer, types.Integer, types.Any)
def _set_pointee(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
    store(
        context, builder, signature.args[0].dtype, args[2], _pointee(context, builder, signature, args), None
    )
