"""Device arrays behave as Numba's do."""

import copy

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis.extra import numpy as arrays

from drykernel.core.errors import UnsupportedError
from drykernel.targets.gpu.numba_cuda.host.arguments import prepare_arguments

RECORD = np.dtype([("a", np.int32), ("b", np.float64, (3,))], align=True)
MATRIX = np.arange(24.0).reshape(4, 6)
pytestmark = pytest.mark.filterwarnings("ignore:Host array used")


@pytest.mark.parametrize(
    "host",
    [
        MATRIX,
        MATRIX.T,
        np.array(3),
        np.empty((0, 3)),
        np.broadcast_to(np.arange(3), (4, 3)),
        np.ones(5, RECORD),
        np.arange(4).astype("datetime64[D]"),
    ],
    ids=["c", "fortran", "scalar", "empty", "broadcast", "records", "dates"],
)
@pytest.mark.parametrize("in_stream", [False, True])
def test_a_round_trip_keeps_values_and_layout(cuda, found, host, in_stream):
    back = cuda.to_device(host, cuda.stream() if in_stream else 0).copy_to_host()
    cuda.synchronize()
    np.testing.assert_array_equal(back, host)
    assert back.strides == host.strides or host.size == 0
    assert found() == []


@settings(max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(index=arrays.basic_indices(MATRIX.shape, allow_ellipsis=False))
def test_assignment_agrees_with_numpy(cuda, index):
    expected, device = MATRIX.copy(), cuda.to_device(MATRIX)
    expected[index] = device[index] = -1 - MATRIX[index]
    np.testing.assert_array_equal(device.copy_to_host(), expected)


def test_slices_alias_their_array(cuda, found):
    device = cuda.to_device(MATRIX)
    device[1:3, ::2][1] = cuda.to_device(np.array([7, 8, 9], np.int32))
    assert [device[2, column] for column in (0, 2, -2)] == [7, 8, 9]
    np.testing.assert_array_equal(device[:, 1].copy_to_host(), MATRIX[:, 1])
    assert found() == []


def test_reshaping_shares_memory_and_transposing_copies(cuda):
    device = cuda.to_device(MATRIX)
    transposed = device.T
    device.reshape(2, -1, 1).squeeze().ravel().view(np.int64)[0] = np.float64(5).view(np.int64)
    assert device[0, 0] == 5
    assert transposed.is_c_contiguous()
    np.testing.assert_array_equal(transposed, MATRIX.T)
    assert [len(part) for part in device.ravel().split(10)] == [10, 10, 4]


def test_record_fields_can_be_read_and_assigned(cuda):
    device = cuda.to_device(np.zeros(2, RECORD))
    device[1]["a"] = 4
    device[1]["b"][2] = 0.5
    assert device[1]["a"] == 4
    assert device.copy_to_host()["b"].tolist() == [[0, 0, 0], [0, 0, 0.5]]


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda cuda, d: cuda.to_device(MATRIX[:, ::2]), ValueError, "non-contiguous buffer"),
        (lambda cuda, d: cuda.to_device(np.array([None])), TypeError, "Python objects"),
        (lambda cuda, d: cuda.device_array(2.0), TypeError, "shape must be an integer"),
        (lambda cuda, d: cuda.device_array(-1), ValueError, "negative"),
        (lambda cuda, d: d.copy_to_host(np.empty((4, 6), np.int8)), TypeError, "incompatible dtype"),
        (lambda cuda, d: d.copy_to_device(np.empty(3)), ValueError, "incompatible shape"),
        (lambda cuda, d: d.copy_to_host(np.empty((4, 6), order="F")), ValueError, "incompatible strides"),
        (lambda cuda, d: d[::-1].copy_to_host(), NotImplementedError, "negative strides"),
        (lambda cuda, d: d[:, ::2].ravel(), NotImplementedError, "non-contiguous"),
        (lambda cuda, d: d[4], IndexError, "out of bounds"),
        (lambda cuda, d: d[[0, 1]], TypeError, "integers and slices"),
        (lambda cuda, d: d.setitem(0, [1, 2]), ValueError, "Can't copy sequence with size 2"),
        (lambda cuda, d: d.copy_to_host(stream=3), TypeError, "Stream"),
        (lambda cuda, d: copy.deepcopy(d), TypeError, "copy_to_host"),
    ],
)
def test_bad_calls_raise(cuda, action, error, text):
    with pytest.raises(error, match=text):
        action(cuda, cuda.to_device(MATRIX))


def test_the_array_interface_covers_our_memory_only(cuda, session):
    device = cuda.to_device(MATRIX)
    cuda.as_cuda_array(device[1:, 2])[0] = -1
    assert device[1, 2] == -1
    foreign = {**device.__cuda_array_interface__, "data": (MATRIX.ctypes.data, False)}
    with pytest.raises(UnsupportedError, match="another library"):
        cuda.from_cuda_array_interface(foreign)
    assert len(session.refusals) == 1


def test_raw_copies_work_on_bytes(cuda, found):
    device, host = cuda.device_array(4, np.int16), np.zeros(4, np.int16)
    cuda.driver.device_memset(device, 1, 8)
    cuda.driver.device_to_host(host, device, 4)
    assert host.tolist() == [257, 257, 0, 0]
    with pytest.raises(cuda.driver.CudaAPIError):
        cuda.driver.device_memset(device, 1, 9)
    assert found() == ["misuse error"]


def test_each_host_argument_gets_its_own_copy(cuda):
    host = np.zeros(3)
    prepared = prepare_arguments([host, (2, host)], ["a", "pair"])
    assert [view.name for view in prepared.views] == ["a", "pair[1]"]
    assert not np.shares_memory(prepared.values[0], prepared.values[1][1])
    assert prepared.values[1][0] == 2


def test_hints_choose_which_way_arguments_travel(cuda):
    @cuda.jit
    def mark(kept, returned, record):
        returned[0] = kept[0]
        kept[0] = 9
        record.a = 3

    kept, returned, records = np.ones(1), np.zeros(1), np.zeros(1, RECORD)
    mark[1, 1](cuda.In(kept), cuda.Out(returned), records[0])
    assert (kept[0], returned[0], records["a"][0]) == (1, 1, 3)


def test_an_implicit_copy_warns_at_the_callers_line(cuda):
    from numba.core.errors import NumbaPerformanceWarning

    with pytest.warns(NumbaPerformanceWarning, match="Host array used") as caught:
        prepare_arguments([np.zeros(3)], ["a"])
    assert caught[0].filename == __file__
