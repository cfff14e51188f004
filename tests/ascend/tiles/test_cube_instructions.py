"""Matrix products through L1, L0 and the boxed layouts, against NumPy."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import drykernel
from drykernel.oracle import layouts

SOURCE = Path(__file__).with_name("cube_cases.cpp")
KERNELS = {arch: drykernel.load(SOURCE, arch=arch) for arch in ("dav-c220", "dav-c310")}
TYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.int8]
MOVE, EXTRACT, ACCUMULATE, TRANSPOSED_B, NARROWED, TO_NZ, PADDED, UNPADDED, SQUARED = range(9)
M, K, N = 19, 45, 37
A, B = np.random.default_rng(0).integers(-3, 4, (2, 64, 64))
PRODUCT = A[:M, :K] @ B[:K, :N]


def launch(route, dtype=np.float16, out=None, extents=(M, K, N), arch="dav-c220"):
    c = np.zeros((64, 64), out or (np.int32 if dtype is np.int8 else np.float32))
    kernel = KERNELS[arch].cube_case[1]
    return c, kernel(route, TYPES.index(dtype), A.astype(dtype), B.astype(dtype), c, *extents)


def assert_gives(expected, *arguments, **more):
    c, report = launch(*arguments, **more)
    assert not report.findings
    np.testing.assert_array_equal(c, np.pad(expected, [(0, 64 - size) for size in expected.shape]))


@pytest.mark.parametrize("arch", KERNELS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("route", "expected"),
    [
        (MOVE, PRODUCT),
        (PADDED, PRODUCT),
        (ACCUMULATE, 3 * PRODUCT),
        (EXTRACT, A[:M, 32:K] @ B[32:K, :N]),
        (TRANSPOSED_B, A[:M, :K] @ B.T[:K, :N]),
    ],
    ids=["move", "padded", "accumulate", "extract", "transposed"],
)
def test_product_of_partial_boxes(route, expected, dtype, arch):
    assert_gives(expected, route, dtype, arch=arch)


def test_store_narrows_the_accumulator():
    assert_gives(PRODUCT, NARROWED, out=np.float16)


def test_accumulator_feeds_the_next_product_through_l1():
    assert_gives(A @ B @ B, SQUARED, extents=(64, 64, 64))


def test_store_to_an_nz_tensor():
    c, report = launch(TO_NZ, out=np.float16, extents=(64, 64, 64))
    assert not report.findings
    np.testing.assert_array_equal(layouts.fractal((64, 64), "nz", 16).unpack(c), A @ B)


def test_summing_over_padding_is_reported():
    _, report = launch(UNPADDED)
    assert [finding.kind for finding in report.findings] == ["uninitialized-read"]


def test_undocumented_conversion_is_refused():
    with pytest.raises(drykernel.UnsupportedError, match=r"`TSTORE` from a 64x64 int32 .* to int8"):
        launch(NARROWED, np.int8)


UNORDERED_FILL = """
#include <pto/pto-inst.hpp>
using namespace pto;
extern "C" __global__ AICORE void fill(__gm__ half* a, int order_load) {
    Tile<TileType::Mat, half, 32, 32, BLayout::ColMajor, 16, 32, SLayout::RowMajor> mat;
    TileLeft<half, 32, 32> left;
    TASSIGN(mat, 0);
    TASSIGN(left, 0);
    GlobalTensor<half, TileShape2D<half, 16, 32>, BaseShape2D<half, 16, 32>> source(a);
    TLOAD(mat, source);
    if (order_load) pipe_barrier(PIPE_ALL);
    TFILLPAD(mat, mat);
    TEXTRACT(left, mat);
}
"""


@pytest.mark.parametrize(("order_load", "severities"), [(1, ["warning"]), (0, ["error", "warning"])])
def test_a_race_that_rests_on_the_pipe_of_a_fill_is_a_warning(order_load, severities):
    report = drykernel.load(UNORDERED_FILL).fill[1](np.ones((16, 32), np.float16), order_load)
    assert sorted(finding.severity for finding in report.findings) == severities
    assert all(finding.kind == "race" for finding in report.findings)
