"""The commands, alone and under a real `mpiexec` that stays on the loopback interface."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MPIEXEC = Path(sys.executable).with_name("mpiexec")
GOLDEN = ("golden", "all-reduce", "--ranks", "4", "--shape", "700X640", "--dtype", "FP16")
needs_mpich = pytest.mark.skipif(not MPIEXEC.exists(), reason="needs `pip install mpi4py mpich`")


def drykernel(folder, *arguments, processes=1, python=()):
    launcher = [MPIEXEC, "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1", "-n", str(processes)]
    command = [*(launcher if processes > 1 else []), sys.executable, *python, "-m", "drykernel", *arguments]
    loopback = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo", "UCX_TLS": "self,sm"}
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | loopback,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )


def write_outputs(folder, drop):
    inputs = [
        np.fromfile(folder / f"rank{rank}_input.bin", np.float16).reshape(700, 640) for rank in range(4)
    ]
    total = sum(inputs)
    total[drop] = sum(inputs[:3])[drop]
    for rank in range(4):
        total.tofile(folder / f"rank{rank}_output.bin")


def test_exit_codes_and_json(tmp_path):
    assert drykernel(tmp_path, *GOLDEN, "-o", "set").returncode == 0
    assert drykernel(tmp_path, "verify", "set").returncode == 2
    write_outputs(tmp_path / "set", slice(0))
    clean = drykernel(tmp_path, "verify", "set", python=("-X", "importtime"))
    assert clean.returncode == 0 and "numba" not in clean.stderr
    write_outputs(tmp_path / "set", slice(16, 32))
    faulty = drykernel(tmp_path, "verify", "set", "--json", "report.json")
    assert faulty.returncode == 1 and "rank 3 is missing from rows 16-31" in faulty.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["verdict"], [each["kind"] for each in report["findings"]]) == ("faults", ["mismatch"])


@needs_mpich
def test_many_processes_give_the_same_files_and_report(tmp_path):
    outcomes = []
    for processes in (1, 3):
        folder = tmp_path / str(processes)
        folder.mkdir()
        written = drykernel(folder, *GOLDEN, "--stages", "-o", "set", processes=processes)
        write_outputs(folder / "set", slice(100, 650))
        checked = drykernel(folder, "verify", "set", "--json", "set/report.json", processes=processes)
        files = {path.name: path.read_bytes() for path in (folder / "set").iterdir()}
        outcomes.append((written.returncode, written.stderr, checked.returncode, checked.stderr, files))
    assert outcomes[0][:4] == outcomes[1][:4] and outcomes[0][4] == outcomes[1][4]
    assert "rank 3 is missing from rows 100-649" in outcomes[1][3]


@needs_mpich
@pytest.mark.parametrize("arguments", [("verify", ".", "--json", "no/report.json"), (*GOLDEN, "-o", ".")])
def test_a_refusal_ends_every_process_and_is_said_once(tmp_path, arguments):
    (tmp_path / "config.json").write_text("{}")
    refused = drykernel(tmp_path, *arguments, processes=2)
    assert refused.returncode == 2 and refused.stderr.count("invalid input") == 1
