import numpy as np
import pytest


@pytest.fixture
def cuda(session):
    """`numba.cuda`, for a test that expects no finding."""
    from numba import cuda

    yield cuda
    session.finish()
    assert not session.findings


@pytest.fixture
def on_device(cuda):
    """Applies a function that returns a tuple to the elements of arrays; gives an array for each item."""

    def apply(function, *inputs, dtype=np.float64, results):
        compute = cuda.jit(device=True)(function)

        def unary(out, x):
            i = cuda.grid(1)
            if i < x.size:
                out[:, i] = compute(x[i])

        def binary(out, x, y):
            i = cuda.grid(1)
            if i < x.size:
                out[:, i] = compute(x[i], y[i])

        def ternary(out, x, y, z):
            i = cuda.grid(1)
            if i < x.size:
                out[:, i] = compute(x[i], y[i], z[i])

        count = len(inputs[0])
        out = cuda.device_array((results, count), dtype)
        kernel = cuda.jit((unary, binary, ternary)[len(inputs) - 1])
        kernel.forall(count)(out, *(cuda.to_device(np.ascontiguousarray(each)) for each in inputs))
        return out.copy_to_host()

    return apply
