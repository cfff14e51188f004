import linecache

import pytest


@pytest.fixture
def cuda(session):
    from numba import cuda

    return cuda


@pytest.fixture
def findings(session):
    """Ends the run and lists its findings as (kind, severity, source text of the first location)."""

    def text(span):
        line = linecache.getline(span.file, span.line)
        return line[span.column : span.end_column] or line.strip()

    def finish():
        session.finish()
        return [
            (finding.kind.value, finding.severity.value, text(finding.locations[0].span))
            for finding in session.findings.values()
        ]

    return finish
