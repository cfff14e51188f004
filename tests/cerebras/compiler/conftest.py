"""Compiles small projects in this process."""

import numpy as np
import pytest

from drykernel.targets.cerebras.csl.command import main
from drykernel.targets.cerebras.machine.commands import Launch
from drykernel.targets.cerebras.machine.machine import Machine
from drykernel.targets.cerebras.stored import load_program


class Project:
    def __init__(self, folder, session):
        self.folder = folder
        self.session = session

    def cslc(self, pe="", *flags, layout="", size=(1, 1), top=None):
        """The exit status. Unless `top` is given, every PE runs `pe`, and `layout` ends the layout block."""
        width, height = size
        default = f"""layout {{
  @set_rectangle({width}, {height});
  for (@range(u16, {width})) |x| {{ for (@range(u16, {height})) |y| {{ @set_tile_code(x, y, "pe.csl"); }} }}
  {layout}
}}"""
        (self.folder / "layout.csl").write_text(default if top is None else top)
        (self.folder / "pe.csl").write_text(pe)
        return main(["layout.csl", *flags])

    def compile(self, *args, **kwargs):
        assert self.cslc(*args, **kwargs) == 0, self.session.refusals[-1].message
        return load_program("out")

    def refusal(self, *args, **kwargs):
        assert self.cslc(*args, **kwargs) == 1
        return self.session.refusals[-1]

    def run(self, pe, *flags, layout="", dtype=np.float32):
        """Launch the function `go` on one PE, and return its array `out` once all is quiet."""
        pe += """
const sys = @import_module("<memcpy/memcpy>");
fn entry() void { go(); sys.unblock_cmd_stream(); }
comptime { @export_symbol(entry); }"""
        layout += '@export_name("entry", fn() void);'
        image = self.compile(pe, "--memcpy", "--channels=1", *flags, layout=layout).image
        machine = Machine(image)
        machine.start()
        machine.submit(Launch("entry"))
        machine.stop()
        assert not self.session.findings
        [out] = [symbol for symbol in image.programs[0].symbols if symbol.name == "out"]
        return np.frombuffer(machine.read(0, 0, out.address, out.size_bytes), dtype).tolist()


@pytest.fixture
def project(tmp_path, monkeypatch, session):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, session)
