import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def cuda(session):
    """`numba.cuda`, for a test that expects no finding."""
    from numba import cuda

    yield cuda
    session.finish()
    assert not session.findings


def add(x, y):
    return x + y


def row_statistics(row, scale, total, scaled):
    total[0] = 0
    for i in range(row.size):
        total[0] += row[i]
        scaled[i] = row[i] * scale


@pytest.fixture
def device_add(cuda):
    return numba.vectorize(["float32(float32, float32)", "int32(int32, int32)"], target="cuda")(add)


@pytest.fixture
def statistics(cuda):
    return numba.guvectorize(["f4[:], f4, f4[:], f4[:]"], "(n),()->(),(n)", target="cuda")(row_statistics)


def test_vectorize_broadcasts_host_arrays_and_scalars(device_add):
    x, y = np.arange(12, dtype=np.int32).reshape(3, 1, 4), np.int32([[1], [2]])
    assert_array_equal(device_add(x[::-1], y), x[::-1] + y, strict=True)
    assert_array_equal(device_add(x.ravel(), 2), x.ravel() + 2, strict=True)
    assert device_add(x.ravel()[:0], 2).shape == (0,)


def test_vectorize_keeps_device_arrays_on_the_device(cuda, device_add):
    stream = cuda.stream()
    x = cuda.to_device(np.arange(8, dtype=np.int32), stream=stream)
    doubled = device_add(x, x, stream=stream)
    assert device_add(doubled, x, out=doubled, stream=stream) is doubled
    stream.synchronize()
    out = np.zeros(8, np.int32)
    device_add(doubled, 1, out=out)
    assert_array_equal(out, 3 * np.arange(8) + 1)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((np.ones(2), np.ones(2)), TypeError, "No matching version"),
        ((1, 2), TypeError, "ambiguous"),
        ((1,), TypeError, "takes 2 positional arguments"),
        ((np.ones(2, "f4"), np.ones(3, "f4")), ValueError, "failed to broadcast argument #1"),
    ],
)
def test_vectorize_rejects_what_a_device_would(device_add, args, error, message):
    with pytest.raises(error, match=message):
        device_add(*args)


def test_a_ufunc_reduces(device_add):
    assert device_add.reduce(np.arange(1001, dtype=np.int32)) == 500500


def test_guvectorize_loops_over_outer_dimensions(statistics):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    total, scaled = statistics(x, 2.0)
    assert_array_equal(total, x.sum(-1), strict=True)
    assert_array_equal(scaled, 2 * x, strict=True)
    total, scaled = statistics(x[0, 0], 3.0)
    assert (total.shape, total, scaled.tolist()) == ((), 6, [0, 3, 6, 9])


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((np.ones((3, 2), "f4"), np.ones(2, "f4")), ValueError, "outer dimension mismatch"),
        ((1.0, 1.0), ValueError, "insufficient inner dimension"),
        ((np.ones(2, "f4"), 1.0, np.ones(3, "f4"), np.ones(2, "f4")), ValueError, "output shape mismatch"),
        ((np.ones(2, "f4"),), TypeError, "Got 1 positional argument"),
    ],
)
def test_guvectorize_rejects_what_a_device_would(statistics, args, error, message):
    with pytest.raises(error, match=message):
        statistics(*args)


def test_a_fault_is_reported_in_the_users_function(session):
    @numba.guvectorize(["f8[:], f8[:]"], "(n)->(n)", target="cuda")
    def difference(row, out):
        for i in range(row.size):
            out[i] = row[i + 1] - row[i]

    difference(np.ones((2, 3)))
    session.finish()
    (finding,) = session.findings.values()
    assert finding.kind.value == "out-of-bounds"
    span = finding.locations[0].span
    assert (span.file, span.line) == (__file__, difference.py_func.__code__.co_firstlineno + 3)


def test_reduce_folds_any_length(cuda):
    total = cuda.reduce(add)
    x = np.random.default_rng(0).random(5000)
    for size in (0, 1, 32, 33, 5000):
        assert_allclose(total(x, size=size, init=10), x[:size].sum() + 10)
    result = cuda.to_device(np.zeros(2))
    assert total(cuda.to_device(x), res=result) is None
    assert_allclose(result.copy_to_host(), [x.sum(), 0])
