"""Corners of numba.cuda in which programs rely on what a device does."""

import pickle

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError


class Exported:
    """An array as another library would hand it over."""

    def __init__(self, array):
        self.owner = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def test_a_captured_exported_array_is_live_and_checked(cuda, session):
    counts = cuda.to_device(np.zeros(2))
    exported = Exported(counts)

    @cuda.jit
    def count():
        exported[cuda.threadIdx.x] += 1

    count[1, 2]()
    assert counts.copy_to_host().tolist() == [1, 1]
    assert not session.findings
    count[1, 3]()
    cuda.synchronize()
    assert [finding.kind.value for finding in session.findings.values()] == ["out-of-bounds"]


def test_a_ufunc_survives_pickling_and_writes_into_an_exported_array(cuda):
    @cuda.vectorize(["float64(float64)"])
    def negate(x):
        return -x

    out = cuda.device_array(3)
    pickle.loads(pickle.dumps(negate))(np.arange(3.0), out=Exported(out))
    assert out.copy_to_host().tolist() == [0, -1, -2]


def test_a_gufunc_takes_an_array_of_one_element_for_a_scalar(cuda):
    @cuda.guvectorize(["void(int64[:], int64[:], int64[:])"], "(n),()->(n)")
    def scale(row, factor, out):
        for i in range(len(row)):
            out[i] = row[i] * factor[0]

    assert scale(np.arange(3), np.array([5])).tolist() == [0, 5, 10]


def test_equally_good_signatures_are_ambiguous(cuda):
    @cuda.jit(["(float32, float64)", "(float64, float32)"])
    def either(x, y):
        pass

    either[1, 1](np.float32(1), 1.0)
    with pytest.raises(TypeError, match="Ambiguous overloading"):
        either[1, 1](1.0, 1.0)


def test_a_type_can_be_an_argument(cuda):
    @cuda.jit
    def narrow(out, kind):
        out[0] = kind(out[0])

    out = cuda.to_device(np.array([2.75]))
    narrow[1, 1](out, numba.int32)
    assert out.copy_to_host()[0] == 2


def test_fast_division_does_not_trap_in_debug(cuda, session):
    @cuda.jit(fastmath=True, debug=True, opt=False)
    def invert(a):
        a[0] = np.float32(1) / a[0]

    a = cuda.to_device(np.zeros(1, np.float32))
    invert[1, 1](a)
    assert a.copy_to_host()[0] == np.inf
    assert not session.findings


def test_match_all_gives_only_the_lanes_that_exist(cuda):
    @cuda.jit
    def match(out):
        out[cuda.laneid] = cuda.match_all_sync(0xFFFFFFFF, 7)[0]

    out = cuda.device_array(3, np.int32)
    match[1, 3](out)
    assert out.copy_to_host().tolist() == [0b111] * 3


def test_views_of_the_same_bytes_have_equal_memory(cuda):
    whole = cuda.device_array(4, np.float32)
    assert whole.view(np.int32).gpu_data == whole.gpu_data != whole[1:].gpu_data


@pytest.mark.parametrize(
    ("in_parent", "in_worker", "kinds"), [(True, True, ["misuse"]), (True, False, []), (False, True, [])]
)
def test_cuda_on_both_sides_of_a_fork_is_a_warning(command, in_parent, in_worker, kinds):
    outcome = command.run_source(f"""
        import multiprocessing
        from numba import cuda

        def work(uses_cuda):
            return cuda.to_device([1]) if uses_cuda else None

        held = work({in_parent})
        worker = multiprocessing.get_context("fork").Process(target=work, args=[{in_worker}])
        worker.start()
        worker.join()
    """)
    about_forks = [finding for finding in outcome.report["findings"] if "fork" in finding["message"]]
    assert (outcome.code, [finding["kind"] for finding in about_forks]) == (0, kinds)


def test_a_cpu_function_with_a_signature_cannot_be_called_from_a_kernel(cuda):
    fixed = numba.njit("int64(int64)")(lambda x: x)

    @cuda.jit
    def calls():
        fixed(1)

    with pytest.raises(TypingError, match="explicit signature"):
        calls[1, 1]()


def test_a_compiled_function_can_be_made_a_kernel(cuda):
    @cuda.jit
    @numba.njit
    def one(out):
        out[0] = 1

    out = cuda.device_array(1)
    one[1, 1](out)
    assert out.copy_to_host()[0] == 1
