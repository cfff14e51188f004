"""Compiles and runs small CSL programs in this process."""

import pytest

from drykernel.core.errors import RunAborted
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.flags import parse_flags
from drykernel.targets.cerebras.csl.layout import compile_project
from drykernel.targets.cerebras.csl.unit import Sources
from drykernel.targets.cerebras.machine.machine import Machine

ONE_PE = 'layout { @set_rectangle(1, 1); @set_tile_code(0, 0, "pe.csl"); }'
STARTS_MAIN = b"""
task start() void { main(); }
comptime { @bind_local_task(start, @get_local_task_id(8)); @activate(@get_local_task_id(8)); }
"""


class Compiler:
    """Every PE runs the `main` of the source that is given."""

    def __init__(self, folder, session):
        self.folder = folder
        self.session = session
        self.sources = None

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def compile(self, source, *flags, layout=ONE_PE):
        source = source if isinstance(source, bytes) else source.encode()
        self.write("pe.csl", source + STARTS_MAIN + (b"" if b"fn main(" in source else b"fn main() void {}"))
        self.write("layout.csl", layout)
        self.sources = Sources()
        stored, _ = compile_project(parse_flags([str(self.folder / "layout.csl"), *flags]), self.sources)
        return stored.image

    def error(self, *args, **kwargs):
        with pytest.raises(CompileError) as caught:
            self.compile(*args, **kwargs)
        return caught.value

    def run(self, *args, **kwargs):
        """The findings, as (kind, line)."""
        self.image = self.compile(*args, **kwargs)
        self.machine = Machine(self.image)
        try:
            self.machine.start()
            self.machine.stop()
        except RunAborted:
            pass
        findings = self.session.findings.values()
        return [(finding.kind.value, finding.locations[0].span.line) for finding in findings]

    def read(self, name, x=0, y=0):
        [symbol] = [symbol for symbol in self.image.program_at(x, y).symbols if symbol.name == name]
        return self.machine.read(x, y, symbol.address, symbol.size_bytes)


@pytest.fixture
def compiler(tmp_path, session):
    return Compiler(tmp_path, session)
