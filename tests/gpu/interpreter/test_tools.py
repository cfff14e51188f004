"""What `--interpret` is for: debuggers and coverage see the kernel's own lines."""

import sys

import numpy as np
import pytest

import drykernel
from drykernel.core.errors import UnsupportedError
from drykernel.targets.gpu.numba_cuda import standin

cuda = standin.module()

# From Python 3.13 on, pdb stops on the line of `breakpoint()` itself.
TO_THE_NEXT_LINE = "next\n" if sys.version_info >= (3, 13) else ""


def test_pdb_stops_in_a_kernel_and_steps_into_a_device_function(command):
    outcome = command.run_source(
        """
        import numpy as np
        from numba import cuda

        @cuda.jit(device=True)
        def square(x):
            return x * x

        @cuda.jit
        def kernel(data):
            i = cuda.grid(1)
            if i == 2:
                breakpoint()
            data[i] = square(data[i])

        data = np.arange(4) + 5
        kernel[1, 4](data)
        print("result", data.tolist())
        """,
        "--interpret",
        stdin=TO_THE_NEXT_LINE + "p ('seen', i, int(data[i]))\nstep\nstep\np ('inside', x)\ncontinue\n",
    )
    assert outcome.code == 0, outcome.stderr
    assert "program.py(13)kernel()" in outcome.stdout
    assert "('seen', 2, 7)" in outcome.stdout
    assert "program.py(6)square()" in outcome.stdout
    assert "('inside', 7)" in outcome.stdout
    assert "result [25, 36, 49, 64]" in outcome.stdout


@pytest.mark.skipif(sys.gettrace() is not None, reason="another tracer is running")
def test_coverage_sees_the_lines_and_branches_that_ran():
    coverage = pytest.importorskip("coverage")

    @cuda.jit
    def kernel(data):
        i = cuda.grid(1)
        cuda.syncthreads()
        while data[i] > 1:
            data[i] //= 2
        if i > 100:
            data[i] = -1

    measurement = coverage.Coverage(data_file=None, branch=True, include=[__file__], concurrency=["greenlet"])
    with drykernel.check(quiet=True, interpret=True), measurement.collect():
        kernel[1, 2](np.array([1, 8]))
    first = kernel.py_func.__code__.co_firstlineno
    data = measurement.get_data()
    assert {line - first for line in data.lines(__file__)} & set(range(8)) == {2, 3, 4, 5, 6}
    assert {(first + 4, first + 5), (first + 4, first + 6)} <= set(data.arcs(__file__))


def test_a_debug_kernel_raises_on_the_host():
    @cuda.jit(debug=True, opt=False)
    def kernel(data):
        data[0] = 1 // data[0]

    with pytest.raises(drykernel.FaultsFoundError), drykernel.check(quiet=True, interpret=True):  # noqa: SIM117
        with pytest.raises(ZeroDivisionError, match="integer division by zero"):
            kernel[1, 1](np.zeros(1, np.int64))


def test_a_kernel_without_source_is_refused_by_name():
    scope = {}
    exec("def kernel(data): data[0] = 1", scope)
    with pytest.raises(UnsupportedError, match="needs the source of `kernel`"):  # noqa: SIM117
        with drykernel.check(quiet=True, interpret=True):
            cuda.jit(scope["kernel"])[1, 1](np.zeros(1))
