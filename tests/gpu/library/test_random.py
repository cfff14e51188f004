import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Host array used")

MASK = 2**64 - 1


class Reference:
    """xoroshiro128+ on Python integers, one step at a time."""

    def __init__(self, seed, jumps):
        z = (seed + 0x9E3779B97F4A7C15) & MASK
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            z = (z ^ z >> shift) * factor & MASK
        self.state = (z, z)
        for _ in range(jumps):
            self.jump()

    def next(self):
        a, b = self.state
        c = a ^ b
        self.state = ((a << 55 | a >> 9) ^ c ^ c << 14) & MASK, (c << 36 | c >> 28) & MASK
        return (a + b) & MASK

    def jump(self):
        a = b = 0
        for bit in range(128):
            if (0xBEAC0467EBA5FACB, 0xD86B048B86AA9922)[bit // 64] >> bit % 64 & 1:
                a, b = a ^ self.state[0], b ^ self.state[1]
            self.next()
        self.state = (a, b)


@pytest.fixture
def random(cuda):
    from numba.cuda import random

    return random


@pytest.mark.parametrize("count", [0, 1, 2, 37])
def test_states_are_successive_jumps(random, count):
    states = random.create_xoroshiro128p_states(count, seed=7, subsequence_start=5).copy_to_host()
    assert states.tolist() == [Reference(7, 5 + index).state for index in range(count)]


def test_kernels_draw_the_published_stream(cuda, random):
    @cuda.jit
    def draw(states, uniform, normal):
        i = cuda.grid(1)
        uniform[i] = random.xoroshiro128p_uniform_float64(states, i)
        normal[i] = random.xoroshiro128p_normal_float32(states, i)

    uniform, normal = np.zeros(4096), np.zeros(4096)
    draw[16, 256](random.create_xoroshiro128p_states(4096, seed=1), uniform, normal)
    assert uniform[:5].tolist() == [(Reference(1, index).next() >> 11) / 2**53 for index in range(5)]
    assert abs(normal.mean()) < 0.06 and abs(normal.std() - 1) < 0.06


def test_device_functions_run_on_the_host(random):
    states = np.zeros(1, random.xoroshiro128p_dtype)
    random.init_xoroshiro128p_state(states, 0, 3)
    random.xoroshiro128p_jump(states, 0)
    assert random.xoroshiro128p_next(states, 0) == Reference(3, 1).next()


def test_threads_that_share_a_state_race_at_the_callers_line(session):
    from numba import cuda
    from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_next

    @cuda.jit
    def draw(states):
        xoroshiro128p_next(states, 0)

    draw[1, 2](create_xoroshiro128p_states(2, seed=1))
    session.finish()
    (finding,) = session.findings.values()
    assert finding.kind.value == "race"
    assert {place.span.line for place in finding.locations} == {draw.py_func.__code__.co_firstlineno + 2}
