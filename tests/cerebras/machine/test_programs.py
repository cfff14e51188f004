"""Small CSL programs on two PEs, each a file that `project/` completes.

A file in `faults/` is compiled with `faulty` set, and must give exactly the findings that its lines are
marked with: `// expect: kind` for an error, `// warn: kind` for a warning. With `faulty` clear it is its
own clean twin. A file in `behaviours/` must be clean, and leave what `// gives:` says on the east PE.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from drykernel.core.errors import RunAborted
from drykernel.core.session import Options, Session, activated
from drykernel.targets.cerebras.csl.command import main as cslc
from drykernel.targets.cerebras.machine.commands import (
    CopyIn,
    CopyOut,
    Launch,
    Rectangle,
    StreamIn,
    StreamOut,
)
from drykernel.targets.cerebras.machine.machine import Machine
from drykernel.targets.cerebras.stored import load_program

HERE = Path(__file__).parent
SEEDS = (0, 1, 2)
BOTH = Rectangle(0, 0, 2, 1)
SEVERITIES = {"expect": "error", "warn": "warning"}


def cases(folder):
    paths = sorted((HERE / folder).glob("*.csl"))
    return pytest.mark.parametrize(
        "source", [path.read_text() for path in paths], ids=[path.stem for path in paths]
    )


@pytest.fixture(params=["wse2", "wse3"])
def compiled(request, tmp_path, monkeypatch, session):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / "project" / "layout.csl", tmp_path)

    def compile_(source, faulty=False):
        Path("pe.csl").write_text(source + (HERE / "project" / "preamble.csl").read_text())
        flags = f"--arch={request.param} --fabric-dims=9,3 --fabric-offsets=4,1 --memcpy --channels=1"
        params = f"--params=faulty:{int(faulty)},MEMCPYH2D_DATA_1_ID:8,MEMCPYD2H_DATA_1_ID:9"
        assert cslc(["layout.csl", params, *flags.split()]) == 0, session.refusals[-1].message
        return load_program("out").image

    return compile_


def run(image, source, seed):
    """The findings, and what the host read from the east PE."""
    values = np.tile(np.arange(128, dtype=np.float32), (1, 2, 1)).view(np.uint32)
    result = np.zeros_like(values)
    commands = [CopyIn(BOTH, values, "data"), Launch("work")]
    if "// host: stream" in source:
        commands += [StreamIn(BOTH, values, 8), StreamOut(BOTH, result, 9)]
    else:
        commands += [CopyOut(BOTH, result, "data")]
    with activated(Session(Options(seed=seed))) as session, suppress(RunAborted):
        machine = Machine(image)
        machine.start()
        for command in commands:
            machine.submit(command)
        machine.stop()
    return list(session.findings.values()), result[0, 1].view(np.float32)


@cases("faults")
def test_fault_is_found_at_its_lines(source, compiled):
    marked = {
        (SEVERITIES[word], kind, number)
        for number, line in enumerate(source.splitlines(), 1)
        for word, kind in re.findall(r"// (expect|warn): ([\w-]+)", line)
    }
    image = compiled(source, faulty=True)
    for seed in SEEDS:
        findings, _ = run(image, source, seed)
        found = {
            (finding.severity, finding.kind, at.line)
            for finding in findings
            for at in finding.locations
            if at.file.endswith(".csl")
        }
        text = "\n".join(part for finding in findings for part in (finding.message, *finding.notes))
        assert found == marked, text
        assert re.search(r"// says: (.*)", source)[1] in text


@cases("faults")
def test_twin_is_clean(source, compiled):
    image = compiled(source)
    for seed in SEEDS:
        assert run(image, source, seed)[0] == []


@cases("behaviours")
def test_behaviour(source, compiled):
    expected = [float(word) for word in re.search(r"// gives: (.*)", source)[1].split()]
    image = compiled(source)
    for seed in SEEDS:
        findings, data = run(image, source, seed)
        assert findings == []
        assert data[: len(expected)].tolist() == expected
