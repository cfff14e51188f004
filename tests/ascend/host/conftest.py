"""Runs Ascend programs in this process, where each build is made once."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from drykernel import cxx
from drykernel.core.errors import DrykernelError, RunAborted
from drykernel.core.session import Options, Session, activated
from drykernel.targets.ascend.host import program


@dataclass
class Run:
    session: Session
    status: int | None
    error: DrykernelError | None
    lines: list[str]

    @property
    def findings(self):
        return list(self.session.findings.values())

    @property
    def kinds(self):
        return [(finding.kind.value, finding.severity.value) for finding in self.findings]

    def assert_clean(self):
        assert (self.findings, self.error, self.status) == ([], None, 0), self.lines

    @staticmethod
    def code_at(span):
        return Path(span.file).read_text().splitlines()[span.line - 1].strip()

    def marked_calls(self):
        """The first function that is called on each line that the only finding points at."""
        (finding,) = self.findings
        return {re.search(r"(?!CHECK)\b(\w+)(<.*>)?\(", self.code_at(at.span))[1] for at in finding.locations}


@pytest.fixture
def run_ranks(capfd):
    def run(sources, *arguments, **options):
        status = error = None
        with activated(Session(Options(**options))) as session:
            try:
                status = program.run(cxx.Program(tuple(sources), arguments=tuple(map(str, arguments))))
                session.finish()
            except DrykernelError as raised:
                error = raised
            except RunAborted:
                pass
        return Run(session, status, error, capfd.readouterr().out.splitlines())

    return run
