"""`drykernel.load`: arguments, templates, auto mode and wrong usage."""

import re

import numpy as np
import pytest

import drykernel

SOURCE = """
#include <pto/pto-inst.hpp>
using namespace pto;

struct Shift { float by; int unused; };

// In auto mode nothing is placed or synchronised by hand.
template <class T, int N>
__global__ AICORE void affine(__gm__ T* x, __gm__ T* y, half scale, Shift shift, uint8_t times) {
    Tile<TileType::Vec, T, 1, N> tiles[2];
    for (auto& each : tiles) each = {};
    auto& [tile, addend] = tiles;
    using Row = GlobalTensor<T, Shape<1, 1, 1, 1, N>, Stride<1, 1, 1, 1, 1>>;
    Row from(x + block_idx * N), to((y ? y : x) + block_idx * N);
    TLOAD(tile, from);
    for (half i = 0; i < times; i++) TMULS(tile, tile, scale * half(2) / half(2));
    TEXPANDS(addend, shift.by + OFFSET);
    TADD(tile, tile, addend);
    TSTORE(to, tile);
}
"""
KERNELS = drykernel.load(SOURCE, defines={"__PTO_AUTO__": True, "OFFSET": 100})
AFFINE = KERNELS["affine<float, 8>"]
SHIFT = np.array([(0.5, 0)], "f4, i4")[0]


def floats(count=16):
    return np.arange(count, dtype=np.float32)


def test_arrays_scalars_and_structures_reach_the_kernel():
    x, y = floats(), floats()
    report = AFFINE[2](x, y, 1.5, SHIFT, 2)
    assert report.verdict == "clean" and not report.findings
    np.testing.assert_array_equal(y, floats() * 2.25 + 100.5)
    np.testing.assert_array_equal(x, floats())


def test_none_is_a_null_pointer():
    x = floats()
    AFFINE[2](x, None, 2, SHIFT, 1)
    np.testing.assert_array_equal(x, floats() * 2 + 100.5)


def test_arrays_that_overlap_do_so_on_the_device():
    x = floats(24)
    report = AFFINE[2](x[:16], x[8:], 1, SHIFT, 1)
    assert {finding.kind for finding in report.findings} == {"race"}


def test_an_overrun_fails_the_enclosing_check():
    with pytest.raises(drykernel.FaultsFoundError) as caught, drykernel.check(quiet=True):
        AFFINE[4](floats(32), floats(), 1, SHIFT, 1)
    (finding,) = caught.value.report.errors
    assert finding.kind == "out-of-bounds" and "`y`" in finding.message


def test_expectation_on_an_array_is_judged():
    y = floats()
    with pytest.raises(drykernel.FaultsFoundError) as caught, drykernel.check(quiet=True):
        AFFINE[2](floats(), y, 1, SHIFT, 1)
        drykernel.expect(y, floats())
    assert [finding.kind for finding in caught.value.report.errors] == ["mismatch"]


def read_only():
    array = floats()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("position", "value", "complaint"),
    [
        (0, np.zeros(16), "(`x`) of `affine<float, 8>` points to float32, but the array holds float64"),
        (0, [1.0], "give a NumPy array or None, not a list"),
        (0, floats(32)[::2], "must be a contiguous array"),
        (1, read_only(), "which is a read-only array"),
        (2, floats(), "is a float16, but was given an array"),
        (3, 1.0, "is a structure: give its 8 bytes"),
        (4, 256, "cannot hold 256"),
        (4, 1.5, "was given 1.5"),
    ],
)
def test_wrong_argument(position, value, complaint):
    arguments = [floats(), floats(), 1, SHIFT, 1]
    arguments[position] = value
    with pytest.raises(drykernel.InvalidInputError, match=re.escape(complaint)):
        AFFINE[2](*arguments)


@pytest.mark.parametrize(
    ("use", "complaint"),
    [
        (lambda: AFFINE[2](floats()), "takes 5 arguments, not 1"),
        (lambda: AFFINE[2, 32](), "takes a number of blocks"),
        (lambda: AFFINE(floats()), "give the launch its configuration"),
        (lambda: KERNELS.affine[2](), "is a template"),
        (lambda: KERNELS.afine[2](), "it has affine"),
        (lambda: drykernel.load("missing.cpp"), "there is no file missing.cpp"),
    ],
)
def test_wrong_use(use, complaint):
    with pytest.raises(drykernel.InvalidInputError, match=complaint):
        use()


def test_unmodelled_instruction_is_refused_by_name():
    kernels = drykernel.load(SOURCE.replace("TEXPANDS", "TINSERT"), defines={"OFFSET": 0})
    with pytest.raises(drykernel.UnsupportedError, match="TINSERT"):
        kernels["affine<float, 8>"][1](floats(), None, 1, SHIFT, 1)
