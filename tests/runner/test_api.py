"""`run`, `check`, `launch` and the notebook extension."""

import pickle
import signal
import subprocess
import sys
import textwrap

import pytest

import drykernel
from drykernel.core.errors import RunAborted
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import active_sessions, current_session
from drykernel.core.spans import Span


def fault(severity=Severity.ERROR):
    current_session().count(launches=1)
    current_session().report(Finding(Kind.RACE, severity, "a race", (Location(Span(__file__, 1)),)))


def python(source, folder):
    (folder / "script.py").write_text(textwrap.dedent(source))
    return subprocess.run(
        [sys.executable, "script.py"], cwd=folder, capture_output=True, text=True, timeout=120
    )


def test_the_command_loads_no_heavy_library(tmp_path):
    source = """
        import sys, drykernel.cli.main, drykernel.api
        drykernel.run(__file__ + ".missing", arch="sm_90")
        print([name for name in ("numpy", "numba", "rich", "greenlet") if name in sys.modules])
    """
    assert python(source, tmp_path).stdout == "[]\n"


def test_every_public_name_resolves():
    assert all(getattr(drykernel, name) for name in drykernel.__all__)


def test_run_returns_the_report_that_it_prints_and_stores(command, capfd):
    command.write("program.py", "import sys; from fake import *; launch(); fault(sys.argv[1])")
    report = drykernel.run(command.folder / "program.py", [42], json=command.folder / "report.json")
    assert (report.verdict, report.exit_code, report.errors[0].message) == ("faults", 1, "42")
    assert capfd.readouterr().err == report.text()
    assert drykernel.Report.load(command.folder / "report.json").text() == report.text()


def test_run_gives_a_verdict_on_a_missing_file(tmp_path, capfd):
    assert drykernel.run(tmp_path / "missing.py", quiet=True).verdict == "invalid"
    assert capfd.readouterr().err == ""


def test_check_runs_the_queue_prints_and_raises(capsys):
    with (
        pytest.raises(drykernel.FaultsFoundError, match=r"error\[race\]") as raised,
        drykernel.check() as report,
    ):
        current_session().on_finish(fault)
        assert report.findings == []
    assert raised.value.report is report
    assert pickle.loads(pickle.dumps(raised.value)).report.verdict == "faults"
    assert capsys.readouterr().err == report.text()
    assert active_sessions() == ()
    assert signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN)


def test_warnings_raise_only_when_strict():
    with drykernel.check() as report:
        fault(Severity.WARNING)
    assert (report.verdict, len(report.warnings)) == ("clean", 1)
    with pytest.raises(drykernel.FaultsFoundError), drykernel.check(strict=True):
        fault(Severity.WARNING)


def test_the_blocks_own_exception_passes_unless_there_are_errors():
    with pytest.raises(ZeroDivisionError), drykernel.check() as report:
        _ = 1 / 0
    assert report.verdict == "program-failed"
    with pytest.raises(drykernel.FaultsFoundError) as raised, drykernel.check():
        fault()
        _ = 1 / 0
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_an_abort_becomes_the_public_exception():
    with pytest.raises(drykernel.FaultsFoundError), drykernel.check():
        fault()
        raise RunAborted


def test_nested_checks_report_outwards_and_print_once(capsys):
    with drykernel.check(seed=5) as outer:
        with drykernel.check() as idle:
            pass
        with drykernel.check() as inner:
            fault(Severity.WARNING)
    assert [finding.kind for finding in idle.findings] == ["misuse"]
    assert outer.findings == inner.findings
    assert (inner.options.seed, outer.checked.launches) == (5, 1)
    assert capsys.readouterr().err == outer.text()


def test_check_refuses_bad_options():
    with pytest.raises(drykernel.InvalidInputError, match="sm_80"), drykernel.check(arch="sm_1"):
        pass
    assert active_sessions() == ()


def test_launch_returns_a_thread_table_and_prints_nothing_when_clean(capsys):
    source, target = [1, 2, 3], [0, 0, 0]

    def double(block, thread, factor):
        i = 2 * block + thread
        if i < 3:
            target[i] = factor * source[i]

    report = drykernel.launch(double, 2, 2, 2)
    assert (target, report.findings, capsys.readouterr().err) == ([2, 4, 6], [], "")
    rows = [line.split() for line in report.thread_table().splitlines()]
    assert rows[0] == ["block", "thread", "read", "wrote"]
    assert rows[3:] == [["1", "0", "source[2]", "target[2]"], ["1", "1", "did", "nothing"]]


def overrun(block, thread, target):
    target[thread] = 1


def test_a_bare_launch_prints_its_findings_and_does_not_raise(capsys):
    report = drykernel.launch(overrun, 1, 2, [0])
    assert [finding.kind for finding in report.errors] == ["out-of-bounds"]
    assert capsys.readouterr().err.count("error[out-of-bounds]") == 1


def test_a_launch_inside_a_check_is_reported_once(capsys):
    with pytest.raises(drykernel.FaultsFoundError), drykernel.check() as outer:
        inner = drykernel.launch(overrun, 1, 2, [0])
    assert outer.findings == inner.findings
    assert capsys.readouterr().err.count("error[out-of-bounds]") == 1


@pytest.mark.parametrize(("threads", "shown"), [(32, True), (33, False)])
def test_only_a_small_launch_shows_its_table_unasked(threads, shown):
    with drykernel.check() as report:
        drykernel.launch(overrun, 1, threads, [0] * threads)
    assert ("target[31]" in report.text()) is shown


def test_a_notebook_shows_each_cells_findings_under_it(tmp_path):
    source = """
        import sys
        from IPython.core.interactiveshell import InteractiveShell

        sys.stderr = sys.stdout
        shell = InteractiveShell.instance(ipython_dir=".", colors="nocolor")
        for cell in [
            "%load_ext drykernel",
            "import numpy as np; from numba import cuda; x = cuda.to_device(np.zeros(4))",
            "@cuda.jit\\ndef fill(x):\\n    x[cuda.threadIdx.x] = 7",
            "fill[1, 4](x)",
            "print(x.copy_to_host())",
            "fill[1, 5](x)",
            "from drykernel import UnsupportedError\\nraise UnsupportedError('textures')",
            "1 / 0",
            "%unload_ext drykernel",
            "from drykernel.core.session import active_sessions; print(active_sessions())",
        ]:
            print("<cell>")
            shell.run_cell(cell, store_history=True)
    """
    shown = [text.strip() for text in python(source, tmp_path).stdout.split("<cell>")[1:]]
    load, setup, define, clean, read, faulty, refused, failed, unload, after = shown
    assert (load, setup, define, unload) == ("", "", "", "")
    assert "drykernel: no errors" in clean
    assert read == "[7. 7. 7. 7.]"
    assert "error[out-of-bounds]" in faulty
    assert "3 |     x[cuda.threadIdx.x] = 7" in faulty
    assert "unsupported: textures" in refused
    assert "Traceback" not in refused
    assert "ZeroDivisionError" in failed
    assert "drykernel:" not in failed
    assert after == "()"


def test_check_explains_an_import_that_came_too_early(tmp_path):
    source = """
        import drykernel
        from numba import cuda

        with drykernel.check():
            cuda.select_device(10**6)
    """
    assert "help: this is the real `numba.cuda`" in python(source, tmp_path).stderr
