"""Launches large enough that shadow pages get packed, and blocks' histories folded."""

import numpy as np
import pytest

from drykernel import _native
from drykernel.core.findings import Kind

SIZE = 1 << 21


@pytest.fixture
def cuda(session):
    from numba import cuda

    return cuda


def test_a_streaming_kernel_leaves_little_shadow_state(session, cuda):
    @cuda.jit
    def add(a, b, c):
        i = cuda.grid(1)
        c[i] = a[i] + b[i]

    before = _native.plane_bytes()
    a, b, c = (cuda.to_device(np.arange(SIZE, dtype=np.float32)) for _ in range(3))
    add[SIZE // 256, 256](a, b, c)
    add[SIZE // 256, 256](a, c, b)
    assert np.array_equal(b.copy_to_host(), 3 * np.arange(SIZE))
    assert _native.plane_bytes() - before < 4 * 3 * SIZE
    assert not session.findings


def test_a_race_with_a_long_finished_block_names_its_thread(session, cuda):
    @cuda.jit
    def fill(x, out):
        i = cuda.grid(1)
        x[i] = 1
        cuda.syncthreads()
        if i == x.size - 1:
            out[0] = x[SIZE // 2 + 3]

    fill[SIZE // 128, 128](cuda.device_array(SIZE, np.int32), cuda.device_array(1, np.int32))
    cuda.synchronize()
    (finding,) = session.findings.values()
    assert finding.kind is Kind.RACE
    assert [at.actor for at in finding.locations] == [
        f"block ({SIZE // 128 - 1},0,0) thread (127,0,0)",
        f"block ({SIZE // 256},0,0) thread (3,0,0)",
    ]


def test_a_lock_that_many_blocks_pass_through_is_clean(session, cuda):
    @cuda.jit
    def count(lock, total):
        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            pass
        cuda.threadfence()
        total[0] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    lock, total = (cuda.to_device(np.zeros(1, np.int32)) for _ in range(2))
    count[400, 250](lock, total)
    assert total.copy_to_host()[0] == 100_000
    assert not session.findings
