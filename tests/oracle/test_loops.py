"""The native loops against slow, obvious arithmetic, with each instruction set that this CPU has."""

import functools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drykernel._native import oracle as native
from drykernel.oracle import loops

FLOATS = [
    np.dtype(name) for name in ("float64", "float32", "float16", "bfloat16", "float8_e5m2", "float8_e4m3fn")
]


@pytest.fixture(autouse=True, scope="module", params=list(native.Instructions), ids=lambda each: each.name)
def instructions(request):
    if request.param > native.best_instructions():
        pytest.skip(f"this CPU lacks {request.param.name}")
    native.use_instructions(request.param)
    yield
    native.use_instructions(native.best_instructions())


def any_finite(rng, dtype, count):
    """Random bits, so every exponent turns up."""
    values = rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(values), values, dtype.type(1))


@pytest.mark.parametrize("dtype", FLOATS[2:4], ids=str)
def test_every_16_bit_value_is_read_and_written_exactly(dtype):
    values = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    for each in (values, loops.reduce([values], "sum"), loops.reduce([values, values], "max")):
        scan = loops.scan(each, wide, allow_non_finite=True)
        assert (scan.mismatches, scan.non_finite) == (0, 0)


@pytest.mark.parametrize("threads", [1, 3])
def test_scan_agrees_with_the_formula(threads):
    rng = np.random.default_rng(0)
    expected = rng.standard_normal(400_001)
    actual = (expected + 1e-3 * rng.standard_normal(expected.size)).astype(np.float32)
    actual[[7, 399_999]], expected[300_000] = (np.nan, np.inf), np.inf
    limits, marks = rng.random(expected.size) * 1e-3, np.empty(expected.size, np.uint8)
    scan = loops.scan(actual, expected, 3e-3, 1e-4, limits=limits, marks=marks, threads=threads)
    errors = np.abs(actual - expected)
    wanted = np.where(np.isfinite(errors), errors > 3e-3 + 1e-4 * np.abs(expected) + limits, 2)
    assert np.array_equal(marks, wanted)
    assert (scan.mismatches, scan.first) == ((wanted == 1).sum(), np.flatnonzero(wanted == 1)[:10].tolist())
    assert scan.first_non_finite == [7, 300_000, 399_999]
    assert scan.largest_at == np.argmax(np.where(wanted == 2, 0, errors))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_neighbouring_64_bit_integers_differ(dtype):
    top = np.array([np.iinfo(dtype).max], dtype)
    assert loops.scan(top, top - dtype(1)).largest_error == 1


@pytest.mark.parametrize("op", ["sum", "prod"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_reduction_is_the_nearest_value_to_the_exact_one(dtype, op):
    rng = np.random.default_rng(1)
    rows = [
        np.concatenate([any_finite(rng, dtype, 150), rng.standard_normal(150).astype(dtype)])
        for _ in range(5)
    ]
    rows[3][:75] = -rows[0][:75]
    results = loops.reduce(rows, op)
    for index, result in enumerate(results):
        exact = (sum if op == "sum" else math.prod)(Fraction(float(row[index])) for row in rows)
        if abs(exact) >= Fraction(float(ml_dtypes.finfo(dtype).max)):
            assert not abs(result) < ml_dtypes.finfo(dtype).max
            continue
        bits = int(results.view(f"u{dtype.itemsize}")[index])
        near = [(bits + step) % 256**dtype.itemsize for step in (-1, 1)]
        error = abs(Fraction(float(result)) - exact)
        for other in map(float, np.array(near, f"u{dtype.itemsize}").view(dtype)):
            if math.isfinite(other):
                assert (error, bits % 2) < (abs(Fraction(other) - exact), 1)


def test_a_term_far_below_float64_still_breaks_a_tie():
    terms = [np.array([value], np.float32) for value in (1, 2.0**-24, 2.0**100, 2.0**-140, -(2.0**100))]
    assert loops.reduce(terms, "sum")[0] == 1 + 2.0**-23


@pytest.mark.parametrize("op", ["sum", "prod", "max", "min"])
def test_nan_and_inf_carry_through(op):
    terms = [np.array(row, np.float32) for row in ([1, np.nan, np.inf, np.inf], [np.nan, 1, -2, -np.inf])]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(loops.reduce(terms, op), getattr(np, op)(terms, axis=0))


@settings(max_examples=150, deadline=None)
@given(
    st.sampled_from(FLOATS),
    st.sampled_from(["sum", "prod"]),
    st.integers(2, 16),
    st.integers(-5, 1),
    st.integers(0, 9999),
)
def test_an_honest_reduction_in_any_order_passes(dtype, op, ranks, scale, seed):
    rng = np.random.default_rng(seed)
    inputs = [(rng.standard_normal(600) * 10.0**scale).astype(dtype) for _ in range(ranks)]
    limits = np.empty(600)
    expected = loops.reduce(inputs, op, limits)
    with np.errstate(all="ignore"):
        while len(inputs) > 1:
            left, right = (inputs.pop(rng.integers(len(inputs))) for _ in range(2))
            inputs.append(left + right if op == "sum" else left * right)
    assert loops.scan(inputs[0], expected, limits=limits).mismatches == 0


@settings(max_examples=60, deadline=None)
@given(st.sampled_from(FLOATS[:4]), st.floats(0.01, 100), st.integers(0, 7), st.booleans())
def test_a_dropped_or_doubled_rank_is_caught_at_any_scale(dtype, scale, rank, doubled):
    inputs = list((np.random.default_rng(rank).standard_normal((8, 600)) * scale).astype(dtype))
    limits = np.empty(600)
    expected = loops.reduce(inputs, "sum", limits)
    faulty = [*inputs, inputs[rank]] if doubled else inputs[:rank] + inputs[rank + 1 :]
    assert loops.scan(functools.reduce(np.add, faulty), expected, limits=limits).mismatches > 450


@pytest.mark.parametrize("dtype", ["float64", "float16"])
def test_the_normal_stream_follows_numpys_across_skips(dtype):
    expected = np.random.RandomState(42).randn(30_000).astype(dtype)
    stream, values = native.NormalStream(42), np.empty(9_999, dtype)
    for start in (0, 10_000, 20_000):
        stream.copy().fill(values.view(np.uint8), native.Element[dtype])
        stream.skip(10_000)
        np.testing.assert_allclose(values, expected[start : start + 9_999], rtol=1e-9)
