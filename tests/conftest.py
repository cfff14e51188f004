"""Fixtures for the whole suite."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

from drykernel.core.session import Session, activated
from drykernel.runner.targets import TARGETS, standins_installed


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite the stored text reports")


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    """Keep the user's kernel cache and colour settings out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRYKERNEL_CACHE_DIR", str(tmp_path_factory.mktemp("kernel-cache")))
        for name in ("FORCE_COLOR", "NO_COLOR", "DRYKERNEL_DEBUG"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def session():
    """An activated session with the stand-ins installed. Call `finish()` to run what is still queued."""
    with standins_installed(list(TARGETS.values())), activated(Session()) as session:
        yield session
        session.finish()


@pytest.fixture
def snapshot(request):
    """Compares text with a stored file, or with --update-snapshots stores it."""

    def compare(path, text):
        if request.config.getoption("--update-snapshots"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8"), "if this is intended, pass --update-snapshots"

    return compare


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    report: dict | None


class Command:
    """The real `drykernel run`, in a temporary directory."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, source):
        path = self.folder / name
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return name

    def words(self, *arguments):
        return [sys.executable, "-m", "drykernel", "run", "--json", "report.json", *map(str, arguments)]

    def start(self, *arguments, env=None):
        pipe = subprocess.PIPE
        (self.folder / "report.json").unlink(missing_ok=True)
        return subprocess.Popen(
            self.words(*arguments),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )

    def finish(self, process, stdin=""):
        try:
            stdout, stderr = process.communicate(stdin, timeout=120)
        finally:
            process.kill()
        path = self.folder / "report.json"
        return Outcome(
            process.returncode, stdout, stderr, json.loads(path.read_text()) if path.exists() else None
        )

    def run(self, *arguments, stdin="", env=None):
        return self.finish(self.start(*arguments, env=env), stdin)

    def run_source(self, source, *arguments, **keywords):
        return self.run(self.write("program.py", source), *arguments, **keywords)


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)
