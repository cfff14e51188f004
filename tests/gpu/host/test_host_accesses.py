"""Which uses of a host array count as reading or writing it while a copy is in flight."""

import pickle
import sys

import numpy as np
import pytest


@pytest.fixture
def filling(cuda):
    """A pinned array whose first row a queued copy writes."""
    host = cuda.pinned_array((2, 8))
    host[...] = 0
    cuda.to_device(np.ones(8)).copy_to_host(host[0], stream=cuda.stream())
    return host


READS = [
    *("a[0, 1]", "a[0][1]", "a[[0], [1]]", "a + 1", "a.T.sum()", "np.mean(a)", "np.concatenate([a, a])"),
    *("repr(a)", "list(a[0])", "a.tolist()", "a.item(3)", "a.copy()", "pickle.dumps(a)", "a.reshape(-1)[2]"),
]
WRITES = ["a[0, 1] = 2", "a.fill(2)", "np.copyto(a, 2)", "np.add(1, 1, out=a)", "a[np.ones(2, bool)] = 2"]
HARMLESS = [
    *("a.shape, len(a)", "a[0], a.T, a.ravel()", "np.zeros_like(a).sum()", "np.split(a, 2)", "a[1].sum()"),
    *("a[1] += 1", "a[[1], [1]]", "a.item(9)", "np.take(a, 9)", "[row.size for row in a]"),
]


@pytest.mark.parametrize(
    ("code", "expected"),
    [(code, ["early-read error"]) for code in READS]
    + [(code, ["race error"]) for code in WRITES]
    + [(code, []) for code in HARMLESS],
)
def test_uses_of_a_pinned_array(cuda, found, filling, code, expected):
    exec(code, {"a": filling, "np": np, "pickle": pickle})
    cuda.synchronize()
    assert found() == expected


@pytest.mark.skipif(sys.gettrace() is not None, reason="another tool traces this process")
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("i = 2; a[0, i - 1]", ["early-read error"]),
        ("a[0].max()", ["early-read error"]),
        ("(lambda b: b == 1)(a)", ["early-read error"]),
        ("np.testing.assert_array_less(a, 5)", ["early-read error"]),
        ("a[:, 1] = 5", ["race error"]),
        ("a[1] += 1; a[1].sum(); a[0]; len(a); np.shape(a); a is None", []),
        ("1 if a.size else a[0, 0]", []),
        ("stream.synchronize(); a.sum()", []),
    ],
)
def test_uses_of_the_programs_own_array(cuda, found, tmp_path, code, expected):
    path = tmp_path / "program.py"
    path.write_text(f"device.copy_to_host(a[0], stream=stream)\n{code}\n")
    names = {"a": np.zeros((2, 8)), "np": np, "stream": cuda.stream(), "device": cuda.to_device(np.ones(8))}
    with cuda.pinned(names["a"]):
        exec(compile(path.read_text(), str(path), "exec"), names)
    assert found() == expected
    assert sys.gettrace() is None


def test_results_of_computations_are_plain_arrays(cuda):
    host = cuda.managed_array(4)
    host[:] = 1
    assert {type(result) for result in (host + 1, host.copy(), np.sort(host), host[[0]])} == {np.ndarray}
    assert repr(host) == "array([1., 1., 1., 1.])"
    assert cuda.is_cuda_array(host[1:])


@pytest.mark.parametrize(("pin", "expected"), [(True, "race error"), (False, "race warning")])
def test_an_unseen_store_shows_as_changed_contents(cuda, found, pin, expected):
    host = np.zeros(8, np.uint8)
    with cuda.pinned(*[host] * pin):
        cuda.to_device(host, stream=cuda.stream())
        host.data[3] = 1
        cuda.synchronize()
    assert found() == [expected]


def test_two_streams_copying_into_one_pageable_array_warn(cuda, found):
    host, device = np.zeros(8), cuda.to_device(np.ones(8))
    device.copy_to_host(host, stream=cuda.stream())
    device.copy_to_host(host, stream=cuda.stream())
    cuda.synchronize()
    assert found() == ["race warning"]


def test_pinning_twice_is_misuse(cuda, found):
    host = np.zeros(8)
    with cuda.pinned(host), pytest.raises(cuda.driver.CudaAPIError), cuda.pinned(host[2:]):
        pass
    assert found() == ["misuse error"]


def test_a_kernel_that_waits_for_the_host_gets_its_signal(cuda, found):
    @cuda.jit
    def gated(gate, out):
        while cuda.atomic.add(gate, 0, 0) == 0:
            pass
        out[0] = 7

    gate, out, done = cuda.mapped_array(1, np.int32), cuda.device_array(1), cuda.event()
    gate[0] = 0
    gated[1, 1](gate, out)
    done.record()
    assert not done.query()
    gate[0] = 1
    assert out[0] == 7
    assert found() == ["race warning"]
