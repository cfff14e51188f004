"""Compiles and runs small SDK projects in this process."""

import contextlib
import runpy
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

import drykernel
from drykernel.core.errors import DrykernelError, RunAborted
from drykernel.targets.cerebras.csl import command as cslc

EXAMPLES = Path(__file__).parents[3] / "examples" / "cerebras"

LAYOUT = """
param MEMCPYH2D_DATA_1_ID: i16;
param MEMCPYD2H_DATA_1_ID: i16;
const memcpy = @import_module("<memcpy/get_params>", .{{
  .width = {width}, .height = {height},
  .MEMCPYH2D_1 = MEMCPYH2D_DATA_1_ID, .MEMCPYD2H_1 = MEMCPYD2H_DATA_1_ID,
}});
layout {{
  @set_rectangle({width}, {height});
  for (@range(u16, {width})) |x| {{
    for (@range(u16, {height})) |y| {{
      @set_tile_code(x, y, "pe.csl", .{{ .memcpy_params = memcpy.get_params(x) }});
    }}
  }}
  @export_name("data", [*]{element}, true);
  @export_name("work", fn({parameters}) void);
}}
"""
PE = """
param memcpy_params;
const host = @import_module("<memcpy/memcpy>", memcpy_params);
var data = @zeros([{length}]{element});
var pointer: [*]{element} = &data;
{declarations}
fn work({parameters}) void {{
  {body}
  host.unblock_cmd_stream();
}}
comptime {{
  @export_symbol(pointer, "data");
  @export_symbol(work);
}}
"""
HOST = """\
import numpy as np, drykernel
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime
COPY = dict(streaming=False, data_type=MemcpyDataType(0), order=MemcpyOrder.ROW_MAJOR, nonblock=False)
LATER, HALVES = {**COPY, "nonblock": True}, {**COPY, "data_type": MemcpyDataType.MEMCPY_16BIT}
runtime = SdkRuntime("out")
data = runtime.get_id("data")
"""


@contextlib.contextmanager
def checked(**options):
    """Like `check`, but however the program ends, that is only in the report."""
    endings = (drykernel.FaultsFoundError, DrykernelError, RunAborted, SystemExit)
    with contextlib.suppress(*endings), drykernel.check(quiet=True, **options) as report:
        yield report


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.monkeypatch = monkeypatch
        self.names = {}
        """The globals that the last host script ended with."""
        monkeypatch.chdir(folder)
        # pytest leaves this behind after any failure, and it tells of a host that has crashed.
        monkeypatch.delattr(sys, "last_value", raising=False)

    def copy_examples(self):
        shutil.copytree(EXAMPLES, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))

    def _run_host(self, words):
        self.monkeypatch.setattr(sys, "argv", words)
        self.names = runpy.run_path(words[0], run_name="__main__")

    def example(self, name, arch="wse2", *, flags=(), args=(), expect=None, seed=0):
        """Does what the example's commands.sh does, with more flags for cslc and for the host."""
        self.copy_examples()
        self.monkeypatch.chdir(self.folder / name)
        script = Path("commands.sh").read_text().replace("\\\n", "").replace("${1:-wse2}", arch)
        compile_words, host_words = map(shlex.split, script.splitlines()[-2:])
        replaced = {flag.partition("=")[0] for flag in flags}
        kept = [word for word in compile_words[1:] if word.partition("=")[0] not in replaced]
        with checked(seed=seed) as report:
            for buffer, values in (expect or {}).items():
                drykernel.expect(buffer, values)
            if cslc.main([*kept, *flags]) == 0:
                self._run_host([*host_words[1:], *args])
        return report

    def run(self, host, body="", *, declarations="", started=True, arch="wse2", **shape):
        """Runs `host` against PEs that export an array `data` and a function `work` with this body."""
        shape = {"width": 1, "height": 1, "length": 4, "element": "f32", "parameters": "", **shape}
        Path("pe.csl").write_text(PE.format(body=body, declarations=declarations, **shape))
        types = ", ".join(part.partition(":")[2] for part in shape["parameters"].split(",") if part)
        Path("layout.csl").write_text(LAYOUT.format(**{**shape, "parameters": types}))
        start = "runtime.load(); runtime.run()\n" if started else ""
        Path("host.py").write_text(HOST + start + textwrap.dedent(host))
        flags = f"layout.csl --arch={arch} --fabric-dims=20,10 --fabric-offsets=4,1 --memcpy --channels=1"
        with checked() as report:
            if cslc.main([*flags.split(), "--params=MEMCPYH2D_DATA_1_ID:0,MEMCPYD2H_DATA_1_ID:1"]) == 0:
                self._run_host([str(self.folder / "host.py")])
        return report

    def results(self, body, **options):
        """What `data` holds on one PE after one launch, which must be clean."""
        length, element = options.get("length", 4), options.get("element", "f32")
        host = f"""
            result = np.zeros({length}, "{element[0]}4")
            runtime.launch("work", nonblock=False)
            runtime.memcpy_d2h(result, data, 0, 0, 1, 1, {length}, **COPY)
            runtime.stop()
        """
        report = self.run(host, body, **options)
        assert (report.verdict, report.findings) == ("clean", []), report.text()
        return self.names["result"]

    @staticmethod
    def kinds(report):
        return sorted(f"{finding.severity} {finding.kind}" for finding in report.findings)

    @staticmethod
    def lines(finding):
        """The source lines that a finding points at."""
        return [Path(at.file).read_text().splitlines()[at.line - 1].strip() for at in finding.locations]


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)
