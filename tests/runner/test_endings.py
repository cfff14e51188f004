"""However a program ends, it gets its report and the right exit code."""

import pytest

from drykernel.core.errors import RunAborted
from drykernel.runner.failures import problem_for

IMPORTS = """\
import ctypes, os, signal, sys; from fake import *; from drykernel.core.errors import *
"""


def run(command, body, *arguments, **keywords):
    return command.run_source(IMPORTS + body, *arguments, **keywords)


def lines_of(entry):
    return [(at["file"], at["line"]) for at in entry["locations"]]


@pytest.mark.parametrize(
    ("body", "code", "verdict", "text"),
    [
        ("launch()", 0, "clean", "drykernel: no errors\n"),
        ("launch(); sys.exit(0)", 0, "clean", "1 launch and 2 accesses on a CPU model"),
        ("launch(); fault(severity='warning')", 0, "clean", "no errors, 1 warning"),
        ("launch(); fault(); sys.exit(9)", 1, "faults", "1 error, and the program failed"),
        ("launch(); sys.exit(9)", 4, "program-failed", "exited with status 9"),
        ("raise InvalidInputError('no such type')", 2, "invalid", "invalid input: no such type"),
        ("raise UnsupportedError('textures')", 3, "unsupported", "unsupported: textures"),
        ("launch(); fault(); raise UnsupportedError('textures')", 1, "faults", "unsupported: textures"),
        ("current_session().count(launches=None)", 70, "internal-error", "a bug in drykernel"),
    ],
)
def test_verdicts(command, body, code, verdict, text):
    outcome = run(command, body)
    assert (outcome.code, outcome.report["verdict"]) == (code, verdict)
    assert text in outcome.stderr
    assert "Traceback" not in outcome.stderr


def test_strict_fails_on_a_warning(command):
    outcome = run(command, "launch(); fault(severity='warning')", "--strict")
    assert (outcome.code, outcome.report["findings"][0]["severity"]) == (1, "warning")


def test_a_run_without_launches_warns(command):
    outcome = run(command, "")
    [finding] = outcome.report["findings"]
    assert (outcome.code, finding["kind"], finding["severity"]) == (0, "misuse", "warning")
    assert "nothing was checked" in finding["message"]
    assert "kernel[blocks, threads]" in finding["help"]
    assert outcome.report["checked"] == {"launches": 0, "accesses": 0}


@pytest.mark.parametrize("death", ["os._exit(0)", "os.abort()", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_findings_and_counts_survive_sudden_death(command, death):
    outcome = run(command, f"for _ in range(3): launch(); fault()\n{death}")
    assert outcome.code == 1
    assert outcome.report["findings"][0]["count"] == 3
    assert outcome.report["checked"] == {"launches": 3, "accesses": 6}


def test_a_crash_is_shown_at_the_hosts_line(command):
    outcome = run(command, "launch()\nctypes.string_at(0)")
    [problem] = outcome.report["problems"]
    assert (outcome.code, lines_of(problem)) == (4, [("program.py", 3)])
    assert "segmentation fault" in problem["message"]


def test_the_programs_own_exception_keeps_its_traceback_without_our_frames(command):
    outcome = run(command, "def late(): 1 / 0\ncurrent_session().on_finish(late)\ncurrent_session().finish()")
    assert outcome.code == 4
    assert "line 2, in late" in outcome.stderr
    assert "line 4, in <module>" in outcome.stderr
    assert "session.py" not in outcome.stderr


def test_the_debug_variable_shows_our_traceback(command):
    outcome = run(command, "current_session().count(launches=None)", env={"DRYKERNEL_DEBUG": "1"})
    assert outcome.code == 70
    assert "session.py" in outcome.stderr


def test_a_caught_refusal_still_decides_the_verdict(command):
    body = "try: raise current_session().refuse(UnsupportedError('textures'))\nexcept Exception: launch()"
    outcome = run(command, body)
    assert (outcome.code, lines_of(outcome.report["problems"][0])) == (3, [("program.py", 2)])


def test_an_invalid_input_that_is_caught_and_not_recorded_does_not_count(command):
    assert run(command, "try: raise InvalidInputError('no')\nexcept Exception: launch()").code == 0


def test_an_excepthook_of_the_programs_hides_nothing(command):
    assert run(command, "sys.excepthook = lambda *_: None\nraise UnsupportedError('textures')").code == 3


def test_an_aborted_run_shows_only_its_finding(command):
    outcome = run(command, "launch(); fault()\ntry: raise RunAborted\nexcept Exception: print('went on')")
    assert (outcome.code, outcome.stdout, outcome.report["problems"]) == (1, "", [])
    assert "Traceback" not in outcome.stderr


@pytest.mark.parametrize("ending", ["", "1 / 0", "sys.exit(3)", "os._exit(0)"])
def test_queued_work_runs_at_the_end(command, ending):
    assert run(command, f"current_session().on_finish(lambda: fault())\n{ending}").code == 1


def test_a_failure_in_queued_work_fails_the_program(command):
    assert run(command, "launch(); current_session().on_finish(lambda: 1 / 0)").code == 4


def test_many_launches_neither_flood_the_stream_nor_the_report(command):
    body = """
for i in range(30_000):
    launch(f"{i % 1000} blocks")
    fault(f"race {i}", revise=True)
folder = os.environ["DRYKERNEL_RUN"]
print(sum(entry.stat().st_size for entry in os.scandir(folder)))
"""
    outcome = run(command, body)
    [finding] = outcome.report["findings"]
    assert (finding["count"], finding["message"]) == (30_000, "race 29999")
    assert outcome.report["checked"]["launches"] == 30_000
    assert int(outcome.stdout) < 1_000_000
    assert len(outcome.stderr.splitlines()) < 30
    assert "and 29,760 other launches" in outcome.stderr


def test_an_abort_is_no_problem_of_its_own():
    assert problem_for(RunAborted()) is None
