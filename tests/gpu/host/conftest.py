import pytest

from drykernel.targets.gpu.numba_cuda import standin


@pytest.fixture
def cuda(session):
    return standin.module()


@pytest.fixture
def found(session):
    """Ends the run, and lists its findings as "kind severity"."""

    def finish():
        session.finish()
        return sorted(f"{finding.kind} {finding.severity}" for finding in session.findings.values())

    return finish
