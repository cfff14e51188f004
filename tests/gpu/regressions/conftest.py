import pytest


@pytest.fixture
def cuda(session):
    from numba import cuda

    return cuda
