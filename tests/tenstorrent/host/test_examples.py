"""examples/tenstorrent: the two programs are clean, and each twin shows its one fault."""

import contextlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import drykernel
from drykernel.oracle import layouts

EXAMPLES = Path(__file__).parents[3] / "examples" / "tenstorrent"


def test_the_4x4_add_writes_10_to_25_once_and_its_padding_is_no_fault(command):
    expected = layouts.tiled((4, 4), (32, 32), (16, 16)).pack(np.arange(10.0, 26).reshape(4, 4))
    np.save(command.folder / "sum.npy", expected.astype(np.float32))
    outcome = command.run("--strict", "--once", "sum", "--expect", "sum=sum.npy", EXAMPLES / "add_4x4.cpp")
    assert (outcome.code, outcome.report["findings"]) == (0, []), outcome.stderr
    assert outcome.stdout == "10 11 12 13\n14 15 16 17\n18 19 20 21\n22 23 24 25\n"


def test_the_queue_is_used_after_the_mesh_is_closed(command):
    outcome = command.run(EXAMPLES / "add_4x4.cpp", "--", "closed")
    (finding,) = outcome.report["findings"]
    assert (outcome.code, finding["kind"]) == (1, "use-after-free")
    lines = (EXAMPLES / "add_4x4.cpp").read_text().splitlines()
    used, closed = (lines[at["line"] - 1] for at in finding["locations"])
    assert "EnqueueReadMeshBuffer" in used
    assert "mesh->close()" in closed


@pytest.fixture
def add_tiles(monkeypatch):
    def run(*twin, **options):
        monkeypatch.setattr(sys, "argv", ["add_tiles.py", *twin])
        with (
            contextlib.suppress(drykernel.FaultsFoundError),
            drykernel.check(quiet=True, **options) as report,
        ):
            runpy.run_path(str(EXAMPLES / "add_tiles.py"), run_name="__main__")
        return report

    return run


@pytest.mark.parametrize("seed", range(3))
def test_ten_tiles_on_three_cores(add_tiles, seed):
    report = add_tiles(seed=seed)
    assert (report.verdict, report.findings) == ("clean", []), report.text()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("twin", "kinds", "file"),
    [
        ("one_too_few", {"unwritten-output"}, "add_tiles.py"),
        ("one_too_many", {"out-of-bounds"}, "reader.cpp"),
        ("compute_waits", {"deadlock"}, "add.cpp"),
        ("overlap", {"duplicate-write"}, "writer.cpp"),
        ("swapped", {"mismatch"}, "writer_reversed.cpp"),
        ("no_read_barrier", {"race", "non-finite"}, "reader_no_barrier.cpp"),
        ("nan", {"non-finite"}, "writer.cpp"),
    ],
)
def test_each_twin_shows_its_fault(add_tiles, twin, kinds, file, seed):
    report = add_tiles(twin, seed=seed)
    assert {finding.kind for finding in report.errors} == kinds, report.text()
    assert any(Path(at.file).name == file for finding in report.errors for at in finding.locations)


def test_swapped_tiles_keep_the_sum(add_tiles, capsys):
    add_tiles("swapped")
    assert capsys.readouterr().out == "sum of the result: 1111246, expected: 1111246\n"
