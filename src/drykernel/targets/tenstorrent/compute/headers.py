"""The part of the compute headers that is written out from tables.

The whole API is precompiled from `include/drykernel/compute/`, so the vendor's headers need only
exist. A header that is not listed here is refused by name, as is a function that is not declared.
"""

from __future__ import annotations

from collections.abc import Iterator

from drykernel.targets.tenstorrent.compute.functions import FUNCTIONS, NEAREST_EVEN, ON_PACK_THREAD, Function

PRELUDE = "drykernel/compute/prelude.h"

_HEADERS = """
    add_int_sfpu atan2 bcast binary_bitwise_sfpu binary_comp binary_fmod binary_max_min binary_remainder
    binary_shift blank cb_api common common_globals compute_kernel_api compute_kernel_hw_startup
    copy_dest_values cumsum div_int32_floor div_int32_sfpu eltwise_binary eltwise_binary_sfpu fmod_int32 gcd
    isclose layernorm lcm logaddexp logaddexp2 logsigmoid mask matmul mul_int_sfpu nextafter pack
    pack_untilize quantization reconfig_data_format reduce reg_api remainder_int32 situ_glu softmax
    src_order sub_int_sfpu tile_move_copy tilize transpose transpose_dest transpose_wh transpose_wh_dest
    untilize xlogy experimental/fast_untilize
"""
_UNARY_HEADERS = """
    activations addcdiv addcmul binop_with_scalar bitwise bitwise_and bitwise_not bitwise_or bitwise_xor
    cbrt clamp comp eltwise_unary elu erf_erfc erfinv exp fill fmod gelu hardmish hardtanh i0 identity
    isinf_isnan left_shift lerp log1p logical_not logical_not_noti mac mish negative prelu rdiv recip relu
    remainder reverseops right_shift rounding rpow rsqrt rsub selu sfpu_split_includes shift snake_beta
    softcap softplus sqrt tanh_derivative tanhshrink threshold trigonometry typecast where rand dropout
"""
_LOW_LEVEL_HEADERS = """
    compute_kernel_api sfpi ckernel_sfpu ckernel_sfpu_copy_dest_values ckernel_sfpu_converter
    llk_math_eltwise_unary_sfpu llk_math_eltwise_unary_sfpu_params llk_math_eltwise_unary_sfpu_macros
    llk_math_eltwise_binary_sfpu llk_math_eltwise_binary_sfpu_params llk_math_eltwise_binary_sfpu_macros
    llk_math_eltwise_ternary_sfpu_params
"""
_WITH_REDUCTIONS = ("reduce", "layernorm", "softmax")

SPELLINGS: dict[str, str] = {
    "copy_init": "copy_tile_init copy_tile_to_dst_init_short",
    "copy_block": "copy_block_matmul_partials",
    "unary_op_init_common": "init_sfpu",
    "transpose_init": "transpose_wh_init_short",
    "transpose_tile": "transpose_wh_tile",
    "transpose_dest_init": "transpose_wh_dest_init_short",
    "transpose_dest": "transpose_wh_dest",
    "add_init": "add_tiles_init",
    "sub_init": "sub_tiles_init",
    "mul_init": "mul_tiles_init",
    **{
        f"{name}_bcast_{axis}_init": f"{name}_bcast_{axis}_init_short {name}_tiles_bcast_{axis}_init_short"
        for name in ("add", "sub", "mul")
        for axis in ("rows", "cols", "scalar")
    },
    "matmul_block_init": "matmul_init mm_init_short mm_block_init_short",
    "mm_block_init": "mm_init",
    "mm_block_init_short_with_dt": "mm_init_short_with_dt",
    "pack_block": "pack_tile_block",
    "reconfig_data_format": "reconfig_data_format_skip_int8 reconfig_full_operand",
    "reconfig_data_format_srca": "reconfig_data_format_srca_skip_int8 reconfig_full_operand_srca "
    "llk_unpack_reconfig_data_format_srca",
    "reconfig_data_format_srcb": "reconfig_data_format_srcb_skip_int8 reconfig_full_operand_srcb",
    "pack_reconfig_l1_acc": "llk_pack_reconfig_l1_acc",
    "pack_relu_config": "llk_pack_relu_config",
    "reduce_uninit": "llk_pack_reduce_mask_clear",
    "tilize_init": "fast_tilize_init fast_tilize_init_skip_remap",
    "fast_tilize_init_with_dt": "fast_tilize_init_with_dt_skip_remap",
    "tilize_block": "fast_tilize_block",
    "tilize_uninit": "fast_tilize_uninit",
    "pack_untilize_init": "pack_untilize_init_skip_remap fast_untilize_init fast_untilize_init_skip_remap",
    "pack_untilize_uninit": "fast_untilize_uninit",
}
"""The other names of each function: those of other releases, and faster ways to the same result."""

_INITS_WRITTEN_OUT = {
    "exp_tile_init",
    "fmod_tile_init",
    "remainder_tile_init",
    "rand_tile_init",
    "dropout_kernel_init",
}
_OTHER_INITS = {"typecast_tile_init", "cumsum_tile_init", "sfpu_reduce_init"}


def generated_headers() -> dict[str, str]:
    """Their texts, by the name that includes them."""
    names = [*_HEADERS.split(), *(f"eltwise_unary/{name}" for name in _UNARY_HEADERS.split())]
    headers = {f"{name}.h": "" for name in _LOW_LEVEL_HEADERS.split()}
    for root in ("api/compute", "compute_kernel_api"):
        for name in names:
            headers[f"{root}/{name}.h"] = "#include <drykernel/compute/reduce.h>\n" * (
                name in _WITH_REDUCTIONS
            )
    headers[PRELUDE] = "\n".join(_prelude()) + "\n"
    return headers


def _prelude() -> Iterator[str]:
    for part in ("tilize", "vector", "llk", "sfpi"):
        yield f"#include <drykernel/compute/{part}.h>"
    yield "namespace ckernel {"
    for name, others in SPELLINGS.items():
        for other in others.split():
            yield (
                f"template <auto... Options, class... T> void {other}(T... arguments) {{ "
                f"if constexpr (sizeof...(Options) > 0) {name}<Options...>(arguments...); "
                f"else {name}(arguments...); }}"
            )
    yield from _vector_functions()
    yield "}"


def _vector_functions() -> Iterator[str]:
    inits = {function.init for function in FUNCTIONS.values()} - _INITS_WRITTEN_OUT | _OTHER_INITS
    for init in sorted(inits):
        yield f'template <auto...> void {init}() {{ engine::math("sfpu_init", "{init}"); }}'
    for name, function in FUNCTIONS.items():
        if function.declared:
            yield _declaration(name, name, function, "math")
    for stem in ON_PACK_THREAD:
        name = f"{stem}_tile"
        yield f'template <auto...> void {name}_init_pack() {{ engine::pack("sfpu_init", "{name}_init"); }}'
        yield _declaration(f"{name}_pack", name, FUNCTIONS[name], "pack")


def _declaration(spelling: str, name: str, function: Function, thread: str) -> str:
    operands = [f"in{number}" for number in range(function.tiles)]
    scalars = [f"scalar{number}" for number in range(function.scalars)]
    out = "out" if function.tiles > 1 else operands[0]
    parameters = ", ".join(f"uint32_t {each}" for each in dict.fromkeys([*operands, out, *scalars]))
    default_format = "Float32" if name in ("where_tile", "logical_not_tile", "addcmul_tile") else "Int32"
    row = f'"{name}"'
    if name + NEAREST_EVEN in FUNCTIONS:
        rounds = "engine::option(DstRoundingMode::Default, Options...) == DstRoundingMode::NearestEven"
        row = f'{rounds} ? "{name}{NEAREST_EVEN}" : {row}'
    return (
        f"template <auto... Options> void {spelling}({parameters}, int mode = VectorMode::RC) {{ "
        f'engine::{thread}("sfpu_apply", {row}, engine::option(DataFormat::{default_format}, Options...), '
        f"mode, engine::vectors_in_face, {', '.join([out, *operands, *scalars])}); }}"
    )
