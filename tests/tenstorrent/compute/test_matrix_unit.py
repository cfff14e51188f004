"""The numbers of the calls that pass through the matrix unit, in the old and the new spellings."""

import numpy as np
import pytest

from .bench import Bench, rounded, small_integers

A, B = small_integers(1), small_integers(2)
FUNCTIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
AXES = {"rows": ("ROW", B[2, :1]), "cols": ("COL", B[2, :, :1]), "scalar": ("SCALAR", B[2, 0, 0])}
START = "compute_kernel_hw_startup(A, B, OUT);"
REUSE = "EltwiseBinaryReuseDestType::DEST_TO_SRC"


def case(init, calls, *expected, start=START):
    return f"{start} {init} tile_regs_acquire(); {calls} finish(OUT, {len(expected)});", np.array(expected)


def elementwise_cases():
    for name, function in FUNCTIONS.items():
        kind, call, plain = f"ELW{name.upper()}", f"{name}_tiles(A, B, 1, 2, 0);", function(A[1], B[2])
        yield case(f"{name}_init(A, B);", call, plain)
        yield case(f"{name}_tiles_init(A, B);", call, plain, start="binary_op_init_common(A, B, OUT);")
        yield case(f"binary_tiles_init<true, EltwiseBinaryType::{kind}>(A, B);", call, plain)
        yield case(f"{name}_init(A, B);", f"{name}_block(A, B, 1, 2, 0, 2);", plain, function(A[2], B[3]))
        for axis, (dim, spread) in AXES.items():
            call, expected = f"{name}_tiles_bcast_{axis}(A, B, 1, 2, 0);", function(A[1], spread)
            generic = f"{name}_tiles_bcast<BroadcastType::{dim}>(A, B, 1, 2, 0);"
            yield case(f"{name}_bcast_{axis}_init(A, B);", call, expected)
            yield case(f"{name}_bcast_{axis}_init_short(A, B);", call, expected)
            yield case(f"bcast_init<{kind}, BroadcastType::{dim}>(A, B);", generic, expected)
        for source, expected in (("A", plain), ("B", function(B[2], A[1]))):
            reuse = (
                f"{name}_reuse_dest_init<{REUSE}{source}>(B); "
                f"{name}_reuse_dest_tiles<{REUSE}{source}>(B, 2, 0);"
            )
            yield case("copy_init(A);", f"copy_tile(A, 1, 0); {reuse}", expected)
    older = (
        f"binary_dest_reuse_tiles_init<ELWSUB, {REUSE}A>(B); "
        f"binary_dest_reuse_tiles<ELWSUB, {REUSE}A>(B, 2, 0);"
    )
    yield case("copy_tile_init(A);", f"copy_tile(A, 1, 0); {older}", A[1] - B[2])
    twice = "{0}_tiles(A, B, 0, 0, 0); {0}_tiles(A, B, 1, 1, 0);"
    yield case("add_init(A, B);", twice.format("add"), A[1] + B[1])
    yield case("add_init(A, B, true);", twice.format("add"), A[0] + B[0] + A[1] + B[1])
    yield case("mul_init(A, B);", twice.format("mul"), A[0] * B[0] + A[1] * B[1])
    chosen_row = "any_tiles_bcast<ELWADD, BroadcastType::ROW>(A, B, 0, 0, 0, 19);"
    yield case("", chosen_row, A[0] + B[0, 19], start="init_bcast<ELWADD, BroadcastType::ROW>(A, B, OUT);")
    by_thread = (
        "MATH((llk_math_eltwise_binary_init<ELWSUB, BroadcastType::ROW, MATH_FIDELITY>(A, B))); "
        "UNPACK((llk_unpack_AB_init<BroadcastType::ROW>(A, B)));"
    )
    yield case(by_thread, "sub_tiles_bcast_rows(A, B, 0, 0, 0);", A[0] - B[0, 0])


def movement_cases():
    yield case("copy_init(A);", "copy_tile(A, 3, 0);", A[3])
    yield case("", "copy_tile(A, 3, 1);", 0 * A[0], A[3], start="init_sfpu(A, OUT);")
    yield case("", "copy_block(A, 1, 0, 2);", A[1], A[2], start="unary_op_init_common(A, OUT);")
    yield case("copy_tile_to_dst_init_short(A);", "copy_block_matmul_partials(A, 2, 0, 2);", A[2], A[3])
    yield case("copy_init(A, true, true);", "copy_tile(A, 0, 0);", A[0].T)
    yield case("transpose_init(A);", "transpose_tile(A, 1, 0);", A[1].T)
    yield case("transpose_wh_init_short(A);", "transpose_block(A, 1, 0, 2);", A[1].T, A[2].T)
    yield case("", "transpose_wh_tile(A, 1, 0);", A[1].T, start="transpose_wh_init(A, OUT);")
    yield case("copy_init(A); transpose_dest_init();", "copy_tile(A, 0, 0); transpose_dest(0);", A[0].T)
    for dim, spread in AXES.values():
        options, expected = f"<BroadcastType::{dim}>", np.broadcast_to(spread, (32, 32))
        calls = f"unary_bcast{options}(B, 2, 0); unary_bcast_uninit{options}(B);"
        yield case(f"unary_bcast_init{options}(B);", calls, expected)
        yield case("", calls, expected, start=f"unary_bcast_init{options}(B, OUT);")


def matmul_cases():
    reverse = "compute_kernel_hw_startup<SrcOrder::Reverse>(A, B, OUT);"
    two_steps = "matmul_tiles(A, B, 0, 0, 0); matmul_tiles(A, B, 1, 1, 0);"
    yield case("matmul_init(A, B);", two_steps, A[0] @ B[0] + A[1] @ B[1], start=reverse)
    yield case("", "matmul_tiles(A, B, 2, 3, 0, false);", A[2] @ B[3], start="mm_init(A, B, OUT);")
    yield case("mm_init_short(A, B, 1);", "matmul_tiles(A, B, 0, 1, 0);", A[0] @ B[1].T)
    blocks = "matmul_block(A, B, 0, 0, 0, 0, 2, 2, 2); matmul_block(A, B, 1, 2, 0, 0, 2, 2, 2);"
    product = [A[2 * row] @ B[column] + A[2 * row + 1] @ B[2 + column] for row in (0, 1) for column in (0, 1)]
    yield case("matmul_block_init(A, B, 0, 2, 2, 2);", blocks, *product, start=reverse)
    yield case("mm_block_init_short(A, B, 0, 2, 2, 2);", blocks, *product)
    yield case("", blocks, *product, start="mm_block_init(A, B, OUT, 0, 2, 2, 2);")


def only(values, axis):
    """A reduction's tile: the result in the first column, row or element."""
    tile = np.zeros((32, 32), np.float32)
    tile[{"ROW": np.s_[:, 0], "COL": np.s_[0], "SCALAR": np.s_[0, 0]}[axis]] = values
    return tile


def reduce_cases():
    for dim, axis in (("ROW", (0, 2)), ("COL", (0, 1)), ("SCALAR", None)):
        scale = 0.25 if dim == "SCALAR" else 0.5
        for pool, fold in (("SUM", np.sum), ("AVG", np.sum), ("MAX", np.max)):
            options = f"<PoolType::{pool}, ReduceDim::REDUCE_{dim}>"
            calls = f"reduce_tile{options}(A, MID, 0, 0, 0); reduce_tile{options}(A, MID, 1, 0, 0);"
            yield case(f"reduce_init{options}(A, MID, OUT);", calls, only(fold(A[:2], axis) * scale, dim))
    options = "<PoolType::SUM, REDUCE_ROW>"
    sums = [only(tile.sum(1) / 2, "ROW") for tile in A]
    yield case(
        f"reduce_init{options}(A, MID, OUT);", f"reduce_block{options}(A, MID, 0, 0, 0, 2);", *sums[:2]
    )
    by_thread = (
        f"UNPACK((llk_unpack_AB_reduce_init{options}(A, MID))); "
        f"MATH((llk_math_reduce_init{options}(A, MID)));"
    )
    yield case(by_thread, f"reduce_tile{options}(A, MID, 0, 0, 0);", sums[0])
    mask = "PACK((llk_pack_reduce_mask_config<REDUCE_COL, PackMode::Default>(OUT))); copy_init(A);"
    yield case(mask, "copy_tile(A, 0, 0);", only(A[0, 0], "COL"))
    yield case(f"{mask} PACK((llk_pack_reduce_mask_clear()));", "copy_tile(A, 0, 0);", A[0])
    yield case(
        f"reduce_init{options}(A, MID, OUT); reduce_uninit(); copy_init(A);", "copy_tile(A, 0, 0);", A[0]
    )


def packer_cases():
    copy = "copy_tile(A, 0, 0);"
    for config, expected in (
        ("pack_relu_config(ReluConfig::zero());", np.maximum(A[0], 0)),
        ("PACK((llk_pack_relu_config(ReluType::ZERO_RELU)));", np.maximum(A[0], 0)),
        ("pack_relu_config(ReluConfig::zero()); pack_relu_config(ReluConfig::none());", A[0]),
        ("pack_relu_config(ReluConfig::min_threshold(0x4000));", np.where(A[0] > 2, A[0], 0)),
        ("pack_relu_config(ReluConfig::max_threshold(0x4000));", np.clip(A[0], 0, 2)),
    ):
        yield case(f"copy_init(A); {config}", copy, expected)
    loaded = f"{START} copy_init(A); acquire_dst(); copy_block(A, 0, 0, 3); tile_regs_commit();"
    for packs, expected in (
        ("pack_tile<true>(0, OUT, 1); pack_tile<true>(1, OUT, 0);", [A[1], A[0]]),
        ("pack_block(1, OUT, 2); pack_tile_block(0, OUT, 1);", [A[1], A[2], A[0]]),
        ("pack_tile(0, OUT); pack_reconfig_l1_acc(1); pack_tile<true>(1, OUT, 0);", [A[0] + A[1]]),
        (
            "pack_tile(0, OUT); PACK((llk_pack_reconfig_l1_acc(1))); pack_tile<true>(2, OUT, 0);",
            [A[0] + A[2]],
        ),
    ):
        yield (
            loaded.replace("acquire_dst", "tile_regs_acquire")
            + f" tile_regs_wait(); {packs} tile_regs_release();",
            np.array(expected),
        )


CASES = dict([*elementwise_cases(), *movement_cases(), *matmul_cases(), *reduce_cases(), *packer_cases()])

TILIZES = [
    "tilize_init(A, 2, OUT); tilize_block(A, 2, OUT); tilize_block(A, 2, OUT, 2, 2); tilize_uninit(A, OUT);",
    *(
        f"{init}(A, 2, OUT); fast_tilize_block(A, 2, OUT); fast_tilize_block(A, 2, OUT, 2, 2); "
        "fast_tilize_uninit(A, OUT, 2);"
        for init in ("fast_tilize_init", "fast_tilize_init_skip_remap", "fast_tilize_init_with_dt")
    ),
]
UNTILIZES = [
    "untilize_init(A); untilize_block(A, 4, OUT); untilize_uninit(A);",
    "untilize_init(A); untilize_block<2>(A, 4, OUT); untilize_uninit(A);",
    "pack_untilize_init<4>(A, OUT); pack_untilize_block<4>(A, 1, OUT); pack_untilize_uninit(OUT);",
    "pack_untilize_init_skip_remap<2, 4>(A, OUT); pack_untilize_block<2, 4>(A, 1, OUT, 0); "
    "cb_pop_front(A, 2); pack_untilize_block<2, 4>(A, 1, OUT, 1); cb_pop_front(A, 2); "
    "pack_untilize_uninit(OUT);",
    "copy_init(A); pack_untilize_dest_init<4>(OUT); acquire_dst(); copy_block(A, 0, 0, 4); "
    "pack_untilize_dest<4>(OUT); release_dst(); pack_untilize_uninit(OUT);",
    *(
        f"{init}<4>(A, OUT); fast_untilize_block<4>(A, OUT); fast_untilize_uninit<4>(OUT);"
        for init in ("fast_untilize_init", "fast_untilize_init_skip_remap")
    ),
]
THEN_COPY = " copy_init(A); tile_regs_acquire(); copy_tile(A, 0, 0); finish(MID);"
TILIZES, UNTILIZES = ([f"{START} {body}{THEN_COPY}" for body in each] for each in (TILIZES, UNTILIZES))
PARTIAL_SUM, PARTIAL_MAX = (
    case(f"reduce_init{options}(A, B, OUT);", f"reduce_tile{options}(A, B, 0, 0, 0);", 0)[0]
    for options in ("<PoolType::SUM, REDUCE_ROW>", "<PoolType::MAX, REDUCE_COL>")
)
FLAT_PRODUCT = "mm_init(FLAT, B, FLAT); tile_regs_acquire(); matmul_tiles(FLAT, B, 1, 0, 0); finish(FLAT);"
BENCH = Bench([*CASES, *TILIZES, *UNTILIZES, PARTIAL_SUM, PARTIAL_MAX, FLAT_PRODUCT])


def scaler(value):
    """Only the first row of each face counts."""
    tile = np.full((1, 32, 32), 99, np.float32)
    tile[:, ::16] = value
    return tile


@pytest.mark.parametrize("snippet", CASES, ids=range(len(CASES)))
def test_call_gives_its_numbers(snippet):
    expected = CASES[snippet]
    result = BENCH.run_clean(snippet, A=A, B=B, MID=scaler(0.5))
    np.testing.assert_array_equal(result.tiles()[: len(expected)], rounded(expected), snippet)


@pytest.mark.parametrize("snippet", TILIZES, ids=range(len(TILIZES)))
def test_tilize_cuts_rows_into_tiles(snippet):
    rows = np.block([[A[0], A[1]], [A[2], A[3]]])
    np.testing.assert_array_equal(BENCH.run_clean(snippet, A=rows).tiles(), A)


@pytest.mark.parametrize("snippet", UNTILIZES, ids=range(len(UNTILIZES)))
def test_untilize_lays_tiles_side_by_side(snippet):
    result = BENCH.run_clean(snippet, A=A)
    np.testing.assert_array_equal(result.stored["OUT"].astype(np.float32).reshape(32, 128), np.hstack(A))
    np.testing.assert_array_equal(result.tiles("MID")[0], A[0])


def test_zeros_in_the_scaler_leave_columns_out_of_a_sum():
    result = BENCH.run_clean(PARTIAL_SUM, A=A, B=scaler(np.arange(32) < 20))
    np.testing.assert_array_equal(result.tiles()[0, :, 0], A[0, :, :20].sum(1))


def test_maximum_of_negative_values_is_negative_and_scaled_by_the_exponent_only():
    result = BENCH.run_clean(PARTIAL_MAX, A=A - 9, B=scaler(3))
    np.testing.assert_array_equal(result.tiles()[0, 0], 2 * (A[0] - 9).max(0))


def test_tiles_of_eight_rows_are_two_low_faces():
    left = A[0, :8]
    faces = np.concatenate([left[:, :16].ravel(), left[:, 16:].ravel()])
    stored = BENCH.run_clean(FLAT_PRODUCT, FLAT=np.concatenate([0 * faces, faces]), B=B).stored["FLAT"]
    np.testing.assert_array_equal(np.hstack(stored[:256].reshape(2, 8, 16)).astype(np.float32), left @ B[0])
