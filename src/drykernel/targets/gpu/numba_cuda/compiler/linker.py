"""Joins a kernel with all that it calls into one optimised object, and holds it to the device's limits."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, compiler, types

from drykernel.core.sites import Site
from drykernel.core.spans import Span
from drykernel.targets.gpu import arch
from drykernel.targets.gpu.numba_cuda.compiler import hooks, loader, parameters
from drykernel.targets.gpu.numba_cuda.compiler.diagnostics import KernelTypingError
from drykernel.targets.gpu.numba_cuda.compiler.frame import Frame
from drykernel.targets.gpu.numba_cuda.compiler.hooks import I64, POINTER
from drykernel.targets.gpu.numba_cuda.compiler.image import ENTRY_SYMBOL, Image
from drykernel.targets.gpu.numba_cuda.compiler.library import SITES_SYMBOL, Library, Reservation

_LIMITS = {
    "shared": (arch.MAX_SHARED_BYTES, "static shared memory per block"),
    "local": (arch.MAX_LOCAL_BYTES, "local memory per thread"),
    "constant": (arch.MAX_CONSTANT_BYTES, "constant memory"),
    "parameter": (arch.MAX_PARAMETER_BYTES, "parameter space"),
}
_ADVICE = {"constant": "; a host array that a kernel reads is a constant, so pass a large one as an argument"}


def link(compiled: compiler.CompileResult, span: Span) -> Image:
    name = compiled.fndesc.qualname.rpartition(".")[2]
    libraries = _reachable(compiled.library)
    module = binding.parse_assembly(str(_entry_module(compiled)))
    site_tables: dict[str, tuple[Site, ...]] = {}
    for library in libraries:
        symbol = _name_table(tuple(library.sites), site_tables)
        for text in library.modules:
            module.link_in(binding.parse_assembly(text.replace(f'@"{SITES_SYMBOL}"', f'@"{symbol}"')))
    module.verify()
    _optimize(module)

    # Only the constants that the optimised code still reads take up memory.
    constants = {symbol: need for library in libraries for symbol, need in library.constants.items()}
    needs = [need for library in libraries for need in library.reservations]
    needs += [constants[variable.name] for variable in module.global_variables if variable.name in constants]
    for parameter, argument_type in zip(compiled.fndesc.args, compiled.signature.args, strict=True):
        needs.append(Reservation("parameter", parameter, parameters.device_size_bytes(argument_type), None))
    totals = {space: _total_bytes(name, span, space, needs) for space in _LIMITS}
    _require_symbols(module, name, span, site_tables)
    return Image(
        object_code=loader.target_machine().emit_object(module),
        site_tables={symbol: sites for symbol, sites in site_tables.items() if sites},
        traps={code: trap for library in libraries for code, trap in library.traps.items()},
        shared_bytes=totals["shared"],
        local_bytes=totals["local"],
        constant_bytes=totals["constant"],
        cooperative=any(library.cooperative for library in libraries),
        callees=tuple(library.origin for library in libraries if library.origin),
        captured=tuple({id(pair[1]): pair for library in libraries for pair in library.captured}.values()),
        pinned=tuple(item for library in libraries for item in library.pinned),
    )


def _reachable(root: Library) -> list[Library]:
    found = [root]
    for library in found:
        forward = [root.codegen.definitions[symbol] for symbol in library.forward_calls]
        found += [callee for callee in dict.fromkeys([*library.callees, *forward]) if callee not in found]
    return found


def _name_table(sites: tuple[Site, ...], tables: dict[str, tuple[Site, ...]]) -> str:
    """Kernels share equal tables. Within a kernel they stay apart, as two specialisations' arrays do."""
    digest = hashlib.sha256(repr(sites).encode()).hexdigest()[:24]
    symbol = next(
        name for copy in itertools.count() if (name := f"{SITES_SYMBOL}_{digest}_{copy}") not in tables
    )
    tables[symbol] = sites
    return symbol


def _optimize(module: binding.ModuleRef) -> None:
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY_SYMBOL and not value.name.startswith("llvm."):
            value.linkage = "internal"
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    # Every access is a call, so wider or longer loop bodies would only take longer to compile.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = binding.create_pass_builder(loader.target_machine(), tuning)
    passes.getModulePassManager().run(module, passes)


def _total_bytes(name: str, span: Span, space: str, needs: Sequence[Reservation]) -> int:
    limit, description = _LIMITS[space]
    largest_first = sorted((need for need in needs if need.space == space), key=lambda need: -need.size_bytes)
    total = sum(need.size_bytes for need in largest_first)
    if total > limit:
        shares = ", ".join(
            f"`{need.name or 'an array'}` takes {need.size_bytes:,}"
            + (f" (line {need.span.line})" if need.span else "")
            for need in largest_first
        )
        message = f"`{name}` needs {total:,} bytes of {description}, and the limit is {limit:,}: {shares}"
        raise KernelTypingError(message + _ADVICE.get(space, ""), largest_first[0].span or span)
    return total


def _require_symbols(module: binding.ModuleRef, name: str, span: Span, site_tables: dict[str, Any]) -> None:
    for value in (*module.functions, *module.global_variables):
        symbol = value.name
        if not value.is_declaration or symbol in site_tables or symbol.startswith("llvm."):
            continue
        if symbol.startswith(("Py", "_Py", "NRT_", "numba_gil")) or not loader.can_resolve(symbol):
            raise KernelTypingError(
                f"`{name}` does not compile: it needs `{symbol}`, which a device lacks", span
            )


def _entry_module(compiled: compiler.CompileResult) -> ir.Module:
    """`void entry(const void* parameters)`, which reads what `parameters.packer` writes."""
    context = compiled.target_context
    module = context.create_module(ENTRY_SYMBOL)
    entry = ir.Function(module, ir.FunctionType(hooks.VOID, [I64.as_pointer()]), ENTRY_SYMBOL)
    entry.attributes.add("nounwind")
    builder = ir.IRBuilder(entry.append_basic_block())
    slots = (
        builder.load(builder.gep(entry.args[0], [I64(position)]), align=1) for position in itertools.count()
    )
    entry.checked_frame = Frame(compiled.library, ENTRY_SYMBOL, builder.inttoptr(next(slots), POINTER))
    signature = compiled.signature
    arguments = [_read_argument(context, builder, argument_type, slots) for argument_type in signature.args]
    kernel = context.declare_function(module, compiled.fndesc)
    context.call_conv.call_function(builder, kernel, signature.return_type, signature.args, arguments)
    builder.ret_void()
    return module


def _read_argument(
    context: Any, builder: ir.IRBuilder, kind: types.Type, slots: Iterator[ir.Value]
) -> ir.Value:
    value_type = context.get_value_type(kind)
    if isinstance(kind, types.Array):
        data = builder.inttoptr(next(slots), POINTER)
        shape, strides = (
            [_extent(builder, next(slots), is_size) for _ in range(kind.ndim)] for is_size in (True, False)
        )
        return context.array_at(builder, kind, data, shape, strides)
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(
            builder, kind, [_read_argument(context, builder, item, slots) for item in kind]
        )
    if isinstance(kind, types.Complex):
        parts = [_read_argument(context, builder, kind.underlying_float, slots) for _ in range(2)]
        return cgutils.make_anonymous_struct(builder, parts)
    if isinstance(kind, types.EnumMember):
        return _read_argument(context, builder, kind.dtype, slots)
    if isinstance(kind, types.Record | types.CPointer):
        return builder.inttoptr(next(slots), value_type)
    if isinstance(
        kind, types.Dispatcher | types.NoneType | types.Omitted | types.TypeRef | types.NumberClass
    ):
        return value_type(None)
    if (members := parameters.members_of(kind)) is not None:
        fields = [_read_argument(context, builder, member, slots) for member in members]
        return cgutils.make_anonymous_struct(builder, fields, value_type)
    return hooks.from_bits(builder, next(slots), value_type)


def _extent(builder: ir.IRBuilder, slot: ir.Value, is_size: bool) -> ir.Value:
    if is_size:
        slot.set_metadata("range", builder.module.add_metadata([I64(0), I64(2**62)]))
    return slot
