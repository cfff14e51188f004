"""A device with the buffers, CBs and semaphores that the kernels of `kernels/` count on."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest

from drykernel.core.errors import RunAborted
from drykernel.core.session import Options, Session, activated
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.machine.buffers import Sharding
from drykernel.targets.tenstorrent.machine.device import Device
from drykernel.targets.tenstorrent.machine.program import (
    READER,
    WRITER,
    CircularBufferSpec,
    Kernel,
    PageFormat,
    Program,
    SemaphoreSpec,
)

KERNELS = Path(__file__).parent / "kernels"
CORES = ((0, 0), (1, 0), (2, 0))
HOST_LINE = Span("host.py", 1)


class Case:
    def __init__(self, path, name, first, lines):
        self.path, self.name, self.line, self.copies = path, name, first, lines[0].startswith("COPY")
        marks = ((first + n, re.search(r"// (error|warning): (\S+)", line)) for n, line in enumerate(lines))
        self.marks = {number: mark.groups() for number, mark in marks if mark}


def _cases(path):
    text = path.read_text()
    for found in re.finditer(r"^(?:CASE|COPY)\((\w+)\) {$.*?^}$", text, re.M | re.S):
        yield found[1], Case(path, found[1], text.count("\n", 0, found.start()) + 1, found[0].split("\n"))


FAULTS, IDIOMS = dict(_cases(KERNELS / "faults.cpp")), dict(_cases(KERNELS / "idioms.cpp"))


def pytest_generate_tests(metafunc):
    for name, cases in (("fault", FAULTS), ("idiom", IDIOMS)):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, cases.values(), ids=list(cases))


class Rig:
    values = np.arange(100, 164, dtype=np.uint32)

    def __init__(self, session):
        self.session = session
        self.device = device = Device()
        self.queue = device.queue
        self.input, self.output = device.allocate(256, 64), device.allocate(256, 64, name="out")
        self.sharded = device.allocate(256, 64, in_dram=False, sharding=Sharding(CORES[:2], (4, 1), (2, 1)))
        for buffer in (self.input, self.sharded):
            self.queue.write(buffer, self.values.view(np.uint8), HOST_LINE)

    def program(self, case="plain_copy", faulty=False):
        case = {**FAULTS, **IDIOMS}.get(case, case)
        words = [
            word for each in (self.input, self.sharded) for word in each.accessor_args(with_page_size=False)
        ]
        kernels = [
            Kernel(
                case.path,
                CORES,
                config,
                tuple(words),
                {"answer": 42},
                runtime_args={core: [case.line, faulty] for core in CORES},
                common_runtime_args=[self.input.address, self.output.address, self.sharded.address],
                name=name,
            )
            for name, config in (("reader", READER), ("writer", WRITER))
        ]
        page = PageFormat(DataFormat.UInt32, 64)
        cbs = [CircularBufferSpec(CORES, 64 * pages, {index: page}) for index, pages in enumerate((2, 4, 4))]
        cbs.append(CircularBufferSpec(CORES, 128, {3: page}, self.sharded))
        return Program(kernels, cbs, [SemaphoreSpec(number, CORES, number // 2) for number in range(3)])

    def run(self, case="plain_copy", faulty=False):
        with contextlib.suppress(RunAborted):
            self.queue.launch(self.program(case, faulty), HOST_LINE)

    def result(self):
        return self.queue.read(self.output, HOST_LINE, dtype=np.uint32).data.view(np.uint32)

    @property
    def findings(self):
        return list(self.session.findings.values())

    @property
    def verdicts(self):
        return sorted({(str(each.severity), str(each.kind)) for each in self.findings})


@pytest.fixture
def make_rig():
    with contextlib.ExitStack() as stack:

        def make(expectations=(), **options):
            return Rig(
                stack.enter_context(activated(Session(Options(**options), expectations=list(expectations))))
            )

        yield make


@pytest.fixture
def rig(make_rig):
    return make_rig()
