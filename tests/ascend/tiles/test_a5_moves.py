"""A5 moves tiles between a block's vector and cube cores without global memory."""

import ml_dtypes
import numpy as np

import drykernel

SOURCE = """
#include <pto/pto-inst.hpp>
using namespace pto;
using T = bfloat16_t;

template <class Element>
using Matrix = GlobalTensor<Element, TileShape2D<Element, 32, 32>, BaseShape2D<Element, 32, 32>>;

AICORE void meet() {
    pipe_barrier(PIPE_ALL);
    SYNCALL<SyncCoreType::Mix>();
}

__global__ AICORE void doubled_and_squared(__gm__ T* x, __gm__ float* y) {
    Tile<TileType::Vec, T, 32, 32> input;
    Tile<TileType::Vec, float, 32, 32> output;
    Tile<TileType::Mat, T, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor> staged;
    TileLeft<T, 32, 32> left;
    TileRight<T, 32, 32> right;
    TileAcc<float, 32, 32> product;
    TASSIGN(input, 0), TASSIGN(output, 4096), TASSIGN(staged, 0);
    TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(product, 0);
    Matrix<T> from(x);
    Matrix<float> to(y);
#ifdef __DAV_VEC__
    if (get_subblockid() == 0) {
        Event<Op::TLOAD, Op::TADD> loaded = TLOAD(input, from);
        Event<Op::TADD, Op::TSTORE_VEC> added = TADD(input, input, input, loaded);
        TMOV(staged, input, added);
    }
    meet();
    meet();
    if (get_subblockid() == 0) TSTORE(to, output);
#else
    meet();
    TMOV(left, staged);
    Event<Op::TMOV_M2R, Op::TMATMUL> moved = TMOV(right, staged);
    Event<Op::TMATMUL, Op::TSTORE_ACC> multiplied = TMATMUL(product, left, right, moved);
    TMOV(output, product, multiplied);
    meet();
#endif
}
"""


def test_tiles_pass_between_the_cores():
    x = np.random.default_rng(0).integers(-4, 5, (32, 32))
    y = np.zeros((32, 32), np.float32)
    report = drykernel.load(SOURCE, arch="dav-c310").doubled_and_squared[1](x.astype(ml_dtypes.bfloat16), y)
    assert not report.findings
    np.testing.assert_array_equal(y, 4 * x @ x)
