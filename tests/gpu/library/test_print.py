import numpy as np
import pytest

from drykernel.targets.gpu.numba_cuda.library.printing import format_line

EXPECTED = "100% -3 18446744073709551615 1.500000 nan True (1, (2.000000,))"


def test_a_kernel_prints_as_a_device_does(command):
    outcome = command.run_source("""
        import numpy as np
        from numba import cuda

        @cuda.jit
        def kernel(zero):
            print("100%", np.int8(-3), np.uint64(-1), np.float16(1.5), zero / zero, zero == 0, (1, (2.0,)))
            print(cuda.blockDim)

        kernel[1, 1](0.0)
        cuda.synchronize()
    """)
    assert (outcome.code, outcome.stdout) == (0, f"{EXPECTED}\n(1, 1, 1)\n")


def test_python_values_are_formatted_alike():
    values = ["100%", np.int8(-3), np.uint64(2**64 - 1), np.float16(1.5), np.nan, np.True_, (1, (2.0,))]
    assert format_line(values) == EXPECTED + "\n"


def test_more_than_32_items_warn(cuda):
    scope = {}
    exec(f"def kernel(): print({', '.join('1' * 33)})", scope)
    with pytest.warns(Warning, match="cannot print more than 32 items"):
        cuda.jit("void()")(scope["kernel"])
