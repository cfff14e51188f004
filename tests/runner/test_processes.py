"""A program runs as Python would run it, and all its processes feed one report."""

import subprocess
import sys
import venv

import pytest


def test_the_script_sees_what_it_would_under_python(command):
    (command.folder / "sub").mkdir()
    command.write("sub/neighbour.py", "")
    source = """
        import os, sys, neighbour
        print(__name__, __file__, sys.argv, sys.path, os.getcwd(), input())
        print("numpy" in sys.modules, "numba" in sys.modules)
    """
    script, arguments = command.write("sub/script.py", source), ["a b", "--json", "--"]
    plain = subprocess.run(
        [sys.executable, script, *arguments], cwd=command.folder, input="hi\n", capture_output=True, text=True
    )
    assert plain.returncode == 0
    assert command.run(script, "--", *arguments, stdin="hi\n").stdout == plain.stdout


def test_an_existing_sitecustomize_still_runs(command):
    (command.folder / "site").mkdir()
    command.write("site/sitecustomize.py", "MARK = 'theirs'")
    source = "import fake, sitecustomize; fake.launch(); print(sitecustomize.MARK)"
    outcome = command.run_source(source, env={"PYTHONPATH": str(command.folder / "site")})
    assert (outcome.stdout, outcome.report["checked"]["launches"]) == ("theirs\n", 1)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_feed_one_report(command, method):
    outcome = command.run_source(f"""
        import multiprocessing
        from fake import *

        def work(number):
            launch()
            if number % 2:
                fault("odd")
            else:
                fault("even")

        if __name__ == "__main__":
            launch()
            fault("main")
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                pool.map(work, range(5))
    """)
    found = [(finding["message"], finding["count"]) for finding in outcome.report["findings"]]
    assert found == [("main", 1), ("odd", 2), ("even", 3)]
    assert outcome.report["checked"]["launches"] == 6
    assert outcome.report["notes"] == []


def test_a_forked_worker_finishes_its_own_queue_and_not_its_parents(command):
    outcome = command.run_source("""
        import multiprocessing
        from fake import *

        current_session().on_finish(launch)
        work = lambda: current_session().on_finish(lambda: fault())
        multiprocessing.get_context("fork").Process(target=work).start()
    """)
    assert (outcome.code, outcome.report["checked"]["launches"]) == (1, 1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_an_abort_in_a_pool_ends_the_program(command, method):
    outcome = command.run_source(f"""
        import multiprocessing
        from drykernel.core.errors import RunAborted
        from fake import *

        def work(_):
            fault()
            raise RunAborted

        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                pool.map(work, [0])
    """)
    assert (outcome.code, outcome.report["problems"]) == (1, [])
    assert "Traceback" not in outcome.stderr


def test_the_order_of_a_shell_scripts_processes_does_not_matter(command):
    command.write("a.py", "from fake import *; launch(); fault('in a')")
    command.write("b.py", "from fake import *; launch(); fault('in b')")
    command.write("both.sh", 'python "$1"\npython3 "$2"\n')
    first, second = (command.run("both.sh", "--", *order) for order in (("a.py", "b.py"), ("b.py", "a.py")))
    assert first.stderr == second.stderr
    assert [finding["message"] for finding in first.report["findings"]] == ["in a", "in b"]


def test_a_shell_script_cannot_hide_a_program_that_does_not_compile(command):
    command.write("bad.py", "def broken(:\n")
    assert command.run(command.write("all.sh", "#!/bin/sh\npython bad.py\ntrue\n")).code == 2


def test_a_failure_that_the_script_ignores_is_noted(command):
    command.write("bad.py", "import fake; fake.launch(); 1 / 0")
    outcome = command.run(command.write("all.sh", "python bad.py\ntrue\n"))
    assert outcome.code == 0
    assert "failed at bad.py:1: ZeroDivisionError" in outcome.report["notes"][0]


def test_a_python_without_drykernel_runs_and_is_noted(command):
    venv.create(command.folder / "other", symlinks=True)
    outcome = command.run(command.write("all.sh", 'other/bin/python -c "print(1)"'), env={"PYTHONPATH": ""})
    assert outcome.stdout == "1\n"
    assert "a process was not checked" in outcome.report["notes"][0]


def test_a_check_inside_a_run_is_reported_once_and_takes_its_options(command):
    source = """
        import drykernel
        from fake import *

        with drykernel.check() as report:
            launch()
            print(report.options.seed)
            fault("inner race")
    """
    outcome = command.run_source(source, "--seed", 7)
    assert (outcome.code, outcome.stdout, outcome.report["problems"]) == (1, "7\n", [])
    assert outcome.stderr.count("error[race]") == 1
    assert "drykernel run --seed 7 program.py" in outcome.stderr
