"""The programs of examples/first_lesson, as plain Python and as numba.cuda, compiled and interpreted."""

import contextlib
import runpy
from pathlib import Path

import pytest

import drykernel

LESSON = Path(__file__).parents[3] / "examples" / "first_lesson"


@pytest.fixture(
    params=[("plain", False), ("numba", False), ("numba", True)], ids=["plain", "numba", "interpreted"]
)
def lesson(request):
    dialect, interpret = request.param

    def run(twin=""):
        with (
            contextlib.suppress(drykernel.FaultsFoundError),
            drykernel.check(quiet=True, interpret=interpret, thread_table=True) as report,
        ):
            runpy.run_path(str(LESSON / f"stock_{dialect}{twin}.py"), run_name="__main__")
        return report

    run.is_plain = dialect == "plain"
    return run


def words(finding):
    return " ".join([finding.message, *(at.label for at in finding.locations), *finding.notes, finding.help])


def test_three_blocks_give_the_sums_and_leave_the_sixth_thread_idle(lesson, capsys):
    report = lesson()
    assert capsys.readouterr().out == "[5, 10, 18, 20, 28]\n"
    assert not report.findings
    assert report.exit_code == 0
    (launch,) = report.launches
    assert [row.writes for row in launch.rows] == [*((f"total[{i}]",) for i in range(5)), ()]
    assert launch.rows[2].reads == ("stock[2]", "delivery[2]")
    assert launch.rows[5].reads == ()
    assert "did nothing" in report.text()


def test_two_blocks_never_write_element_4(lesson, capsys):
    (finding,) = lesson("_two_blocks").findings
    assert capsys.readouterr().out == "[5, 10, 18, 20, 0]\n"
    assert (finding.kind, finding.severity) == ("unwritten-output", "warning")
    assert "element 4 of `total` was never written" in words(finding)
    assert "3 blocks" in words(finding)


def test_without_the_guard_the_sixth_thread_is_named(lesson):
    (finding,) = lesson("_no_guard").findings
    assert (finding.kind, finding.severity) == ("out-of-bounds", "error")
    assert "stock[5]" in words(finding)
    assert finding.locations[0].actor == (
        "block 2, thread 1" if lesson.is_plain else "block (2,0,0) thread (1,0,0)"
    )


def test_a_loop_over_all_data_makes_every_thread_do_everyones_work(lesson):
    (finding,) = lesson("_loop_over_all").findings
    assert finding.kind == "race"
    assert "everyone's work" in words(finding)
