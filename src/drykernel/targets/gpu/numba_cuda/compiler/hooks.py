"""`native/gpu/abi.hpp` as LLVM declarations."""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = I8.as_pointer()
VOID = ir.VoidType()
LOOP_WATCH = ir.ArrayType(I64, 3)

_HOOKS: dict[str, tuple[ir.Type, ...]] = {
    **{f"dk_load{size}": (I32, POINTER, POINTER) for size in (1, 2, 4, 8)},
    **{f"dk_store{size}": (VOID, POINTER, POINTER, I64, I32) for size in (1, 2, 4, 8)},
    "dk_load_bytes": (I32, POINTER, POINTER, I64, I64),
    "dk_store_bytes": (VOID, POINTER, POINTER, POINTER, I64, I64, I32),
    "dk_out_of_bounds": (VOID, POINTER, POINTER, I32, I32, I32, POINTER, I32, POINTER),
    "dk_use": (VOID, POINTER, I32, I32),
    "dk_atomic": (I64, POINTER, POINTER, I32, I32, I64, I64, I32, I32),
    "dk_fence": (VOID, I32),
    "dk_barrier": (I32, POINTER, I32),
    "dk_grid_barrier": (VOID, POINTER),
    "dk_warp": (I64, POINTER, I32, I32, I64, I32, I32, I32),
    "dk_active_mask": (I32, POINTER),
    "dk_shared": (POINTER, POINTER, I64),
    "dk_dynamic_shared": (POINTER, POINTER),
    "dk_local": (POINTER, POINTER, I64, I64),
    "dk_refuel": (VOID, POINTER),
    "dk_loop": (VOID, POINTER, POINTER, I64),
    "dk_sleep": (VOID, POINTER),
    "dk_check_stack": (VOID, POINTER),
    "dk_trap": (VOID, POINTER, I32),
    "dk_print": (VOID, POINTER),
}
_NO_RETURN = ("dk_out_of_bounds", "dk_trap")
_COLD = (*_NO_RETURN, "dk_use", "dk_refuel")

# Positions in ThreadState, counted in int32s.
THREAD_IDX, BLOCK_IDX, BLOCK_DIM, GRID_DIM = 0, 3, 6, 9
LINEAR_THREAD, DYNAMIC_SHARED_BYTES, FUEL, RESULT_TAINT = 12, 13, 14, 15


def call(builder: ir.IRBuilder, name: str, arguments: Sequence[ir.Value | int]) -> ir.Value:
    """Call a hook. Python integers and pointers of any type are converted to what it takes."""
    result, *parameters = _HOOKS[name]
    hook = builder.module.globals.get(name)
    if hook is None:
        hook = ir.Function(builder.module, ir.FunctionType(result, parameters, name == "dk_print"), name)
        hook.attributes.add("nounwind")
        if name in _NO_RETURN:
            hook.attributes.add("noreturn")
        if name in _COLD:
            hook.attributes.add("cold")
    converted = list(arguments)
    for position, parameter in enumerate(parameters):
        argument = arguments[position]
        if isinstance(argument, int):
            converted[position] = parameter(int(argument))
        elif parameter is POINTER:
            converted[position] = builder.bitcast(argument, POINTER)
    return builder.call(hook, converted)


def external_address(
    builder: ir.IRBuilder, symbol: str, offset_bytes: int, pointee: ir.Type = I8
) -> ir.Value:
    """An address relative to a symbol that the loader resolves."""
    variable = builder.module.globals.get(symbol)
    if variable is None:
        variable = ir.GlobalVariable(builder.module, ir.ArrayType(I8, 0), symbol)
        variable.align = 4 if symbol == "dk_thread" else 1
    return builder.bitcast(builder.gep(variable, [I64(0), I64(offset_bytes)]), pointee.as_pointer())


def thread_field(builder: ir.IRBuilder, position: int) -> ir.Value:
    """The address of one int32 of `dk_thread`."""
    return external_address(builder, "dk_thread", 4 * position, I32)


def read_thread(builder: ir.IRBuilder, position: int) -> ir.Value:
    return builder.load(thread_field(builder, position))


def to_bits(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The bit pattern of an integer, float or pointer, zero-extended to 64 bits."""
    if isinstance(value.type, ir.PointerType):
        return builder.ptrtoint(value, I64)
    if not isinstance(value.type, ir.IntType):
        value = builder.bitcast(value, ir.IntType(_float_bits(value.type)))
    return builder.zext(value, I64) if value.type.width <= 64 else builder.trunc(value, I64)


def from_bits(builder: ir.IRBuilder, bits: ir.Value, scalar: ir.Type) -> ir.Value:
    if isinstance(scalar, ir.IntType):
        return builder.trunc(bits, scalar)
    return builder.bitcast(builder.trunc(bits, ir.IntType(_float_bits(scalar))), scalar)


def is_scalar(llvm_type: ir.Type) -> bool:
    return isinstance(llvm_type, ir.IntType | ir.HalfType | ir.FloatType | ir.DoubleType)


def _float_bits(scalar: ir.Type) -> int:
    return {ir.HalfType: 16, ir.FloatType: 32, ir.DoubleType: 64}[type(scalar)]
