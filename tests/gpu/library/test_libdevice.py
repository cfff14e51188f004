import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def libdevice(cuda):
    from numba.cuda import libdevice

    return libdevice


def test_directed_rounding_brackets_the_exact_result(libdevice, on_device):
    def compute(x, y):
        quotients = libdevice.ddiv_rd(x, y), libdevice.ddiv_ru(x, y), libdevice.ddiv_rz(x, y)
        return quotients[0], quotients[1], quotients[2], x / y

    x, y = np.random.default_rng(0).normal(size=(2, 200))
    down, up, zero, nearest = on_device(compute, x, y, results=4)
    assert all(d < Fraction(a) / Fraction(b) < u for d, a, b, u in zip(down, x, y, up, strict=True))
    assert_array_equal(np.nextafter(down, np.inf), up)
    assert_array_equal(zero, np.where(up > 0, down, up))
    assert_array_equal(nearest, x / y)


def test_rounding_modes_hold_for_constants_and_conversions(libdevice, on_device):
    def compute(n):
        return (
            libdevice.fadd_ru(1, 1e-20),
            libdevice.ll2double_ru(n),
            libdevice.ll2float_ru(n),
            libdevice.ull2double_rz(-1),
            libdevice.float2int_rd(-0.5),
        )

    got = on_device(compute, [2**60 + 1], results=5).ravel().tolist()
    assert got == [1 + 2**-23, 2**60 + 2**8, 2**60 + 2**37, 2**64 - 2**11, -1]


def test_rn_products_are_never_fused(libdevice, on_device):
    x = 1 + 2.0**-30
    assert on_device(lambda x, y: (libdevice.dmul_rn(x, x) - y,), [x], [x * x], results=1) == 0


def test_integer_functions(libdevice, on_device):
    def compute(x, y):
        return (
            libdevice.mulhi(x, y),
            libdevice.umulhi(x, y),
            libdevice.hadd(y, y),
            libdevice.sad(x, 4, 1),
            libdevice.umin(x, y),
            libdevice.mul24(x, y),
            libdevice.byte_perm(x, y, 0x0456),
        )

    y = 0x7F000201
    got = on_device(compute, np.int32([-3]), np.int32([y]), dtype=np.int32, results=7).ravel().tolist()
    assert got == [-3 * y >> 32, (2**32 - 3) * y >> 32, y, 8, y, -3 * 0x201, 0xFD010200 - 2**32]


def test_inverse_error_functions(libdevice, on_device):
    def compute(p):
        return libdevice.normcdfinv(p), math.erf(libdevice.erfinv(p)), math.erfc(libdevice.erfcinv(p))

    p = np.array([1e-300, 1e-20, 0.01, 0.24, 0.4, 0.5, 0.51, 0.9, 1 - 1e-12])
    quantiles, *round_trips = on_device(compute, p, results=3)
    assert_allclose(quantiles, [statistics.NormalDist().inv_cdf(each) for each in p], rtol=1e-14)
    assert_allclose(round_trips, [p, p], rtol=1e-12)


def test_functions_with_two_results(libdevice, on_device):
    def compute(x):
        return libdevice.sincospi(x) + libdevice.sincosf(x) + libdevice.remquo(x, 2.0)

    got = on_device(compute, [5.0], results=6).ravel()
    assert_allclose(got, [0, -1, math.sin(5), math.cos(5), 1, 2], rtol=1e-6)
