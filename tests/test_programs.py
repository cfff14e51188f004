"""Runs every program under tests/programs and holds its findings against the marks in its source.

    x[t] = value  # expect: race
    y[i] = 1      # expect: race warning, unwritten-output warning

Every line that a finding points at carries its mark, and a program without marks must be clean.
Where `name.txt` lies beside `name.py`, it holds the full text report.
"""

import re
import runpy
import sys
import tokenize
from pathlib import Path

import pytest

import drykernel
from drykernel.core.findings import Kind, Severity

ROOT = Path(__file__).parent / "programs"
PROGRAMS = sorted(ROOT.rglob("*.py"))
MODES = {"seed0": {"seed": 0}, "seed1": {"seed": 1}, "interpreted": {"interpret": True}}


def name_of(program):
    return program.relative_to(ROOT).with_suffix("").as_posix()


def marks_in(program):
    marks = set()
    with program.open("rb") as file:
        comments = [token for token in tokenize.tokenize(file.readline) if token.type == tokenize.COMMENT]
    for comment in comments:
        if match := re.search(r"#\s*expect:([^#]*)", comment.string):
            for mark in match[1].split(","):
                kind, _, severity = mark.strip().partition(" ")
                marks.add((comment.start[0], Kind(kind).value, Severity(severity or "error").value))
    return marks


def assert_as_marked(program, report):
    found = set()
    for finding in report.findings:
        assert finding.locations, report.text()
        for at in finding.locations:
            assert Path(at.file).name == program.name, report.text()
            found.add((at.line, finding.kind.value, finding.severity.value))
    marks = marks_in(program)
    assert sorted(found) == sorted(marks), report.text()
    assert report.exit_code == (1 if marks else 0), report.text()
    # A fault may make the program fail, as a refused launch does. Nothing else may go wrong.
    allowed = {"program-failed"} if report.errors else set()
    assert {problem.kind for problem in report.problems} <= allowed, report.text()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("program", PROGRAMS, ids=name_of)
def test_findings_are_the_marked_ones(program, mode, monkeypatch, snapshot):
    monkeypatch.chdir(program.parent)
    monkeypatch.setattr(sys, "argv", [program.name])
    try:
        with drykernel.check(strict=True, quiet=True, **MODES[mode]) as report:
            runpy.run_path(str(program), run_name="__main__")
    except drykernel.FaultsFoundError:
        pass
    assert_as_marked(program, report)
    if mode == "seed0" and program.with_suffix(".txt").exists():
        snapshot(program.with_suffix(".txt"), report.text())


@pytest.mark.parametrize("program", PROGRAMS[:: len(PROGRAMS) // 6 + 1], ids=name_of)
def test_the_command_finds_the_same(program, command):
    outcome = command.run("--strict", program)
    report = drykernel.Report.load(command.folder / "report.json")
    assert outcome.code == report.exit_code
    assert_as_marked(program, report)


def test_every_snapshot_has_its_program():
    assert [text for text in ROOT.rglob("*.txt") if not text.with_suffix(".py").exists()] == []
