"""A program's `main`: its arguments, output, exit and crashes."""

from pathlib import Path

import pytest

from drykernel import cxx
from drykernel.core.errors import ProgramFailedError, UnsupportedError

SOURCE = Path(__file__).parent / "programs" / "host.cpp"


def refuse(_fiber):
    raise cxx.Throw("no such device")


@pytest.fixture
def main(recipe, session):
    def run(*arguments):
        program = cxx.Program((SOURCE,), arguments=arguments)
        handlers = {"print": lambda _, text: cxx.write_stdout(text), "refuse": refuse}
        return cxx.run_main(cxx.compile_all([program.unit(recipe)])[0], program, handlers)

    return run


def test_its_output_and_ours_keep_their_order(main, capfd):
    assert main("order", "one two", "drei") == 3
    assert capfd.readouterr().out == "one two and drei and static\n"


def test_exit_runs_handlers_and_destructors_and_spares_the_process(main, capfd):
    assert main("exit") == 2
    assert capfd.readouterr().out == "handler static\n"


def test_main_has_a_main_threads_stack(main):
    assert main("large") == 7


@pytest.mark.parametrize(
    ("case", "text", "line"),
    [
        ("crash", "invalid pointer", "crash"),
        ("throw", "uncaught std::runtime_error: no such device", "uncaught"),
    ],
)
def test_a_crash_fails_the_program_at_its_line(main, marked, case, text, line):
    with pytest.raises(ProgramFailedError, match=text) as raised:
        main(case)
    assert marked(raised.value.span) == line


def test_a_stream_with_a_buffer_of_its_own_keeps_the_order(main, capfd):
    assert main("streams") == 0
    assert capfd.readouterr().out == "first second static\n"


def test_it_may_compute_on_threads(main):
    assert main("worker") == 5


@pytest.mark.parametrize(
    ("case", "error", "text"),
    [
        ("worker-calls", UnsupportedError, "second host thread"),
        ("worker-crashes", ProgramFailedError, "invalid pointer"),
        ("worker-throws", ProgramFailedError, "too far"),
    ],
)
def test_what_stops_a_thread_stops_the_program(main, marked, case, error, text):
    with pytest.raises(error, match=text) as raised:
        main(case)
    assert marked(raised.value.span) == case
