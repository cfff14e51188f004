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
        # The items may differ in type, so the kernel has to spell each one out.
        names = [f"x{position}" for position in range(len(inputs))]
        source = f"""def kernel(out, {", ".join(names)}):
            i = cuda.grid(1)
            if i < x0.size:
                {"".join(f"out[{row}, i], " for row in range(results))} = compute({"[i], ".join(names)}[i])
        """
        scope = {"cuda": cuda, "compute": cuda.jit(device=True)(function)}
        exec(source, scope)
        count = len(inputs[0])
        out = cuda.device_array((results, count), dtype)
        arrays = [cuda.to_device(np.ascontiguousarray(each)) for each in inputs]
        cuda.jit(scope["kernel"]).forall(count)(out, *arrays)
        return out.copy_to_host()

    return apply
