"""The programs in examples/gpu do what their docstrings say."""

import contextlib
import runpy
from pathlib import Path

import pytest

import drykernel

EXAMPLES = Path(__file__).parents[2] / "examples" / "gpu"


def run(name):
    with contextlib.suppress(drykernel.FaultsFoundError), drykernel.check(quiet=True) as report:
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    return report


@pytest.mark.parametrize("name", ["matmul", "reduction", "histogram"])
def test_an_example_is_clean_and_right(name, capsys):
    report = run(name)
    assert (report.exit_code, report.findings) == (0, [])
    assert capsys.readouterr().out == "matches NumPy: True\n"


@pytest.mark.parametrize(
    ("name", "kind"), [("matmul", "race"), ("reduction", "uninitialized-read"), ("histogram", "race")]
)
def test_its_broken_twin_has_one_error(name, kind):
    report = run(f"{name}_broken")
    assert [(finding.kind, finding.severity) for finding in report.findings] == [(kind, "error")]


def test_a_race_is_reported_though_the_counts_are_right(capsys):
    assert run("histogram_broken").exit_code == 1
    assert capsys.readouterr().out == "matches NumPy: True\n"
