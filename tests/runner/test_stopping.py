"""Time-outs, Ctrl-C and the terminal."""

import contextlib
import os
import signal
import time

import pexpect
import psutil
import pytest

ENDLESS = """
    import os, subprocess, time
    from fake import *

    launch()
    current_session().on_interrupt(lambda: [Location(Span(__file__, 4), "thread 3", "thread 3 spins here")])
    helper = subprocess.Popen(["sleep", "600"])
    try:
        print("running", os.getpid(), helper.pid, flush=True); time.sleep(600)
    finally:
        print("cleaned up")
"""


def assert_gone(line):
    def alive(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    pids = [int(word) for word in line.split() if word.isdigit()]
    assert pids
    deadline = time.monotonic() + 30
    while any(map(alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def standings(outcome):
    return [(at["actor"], at["line"]) for at in outcome.report["problems"][0]["locations"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_says_where_each_actor_stands_and_leaves_nothing(command, number):
    scratch = command.folder / "scratch"
    scratch.mkdir()
    process = command.start(command.write("program.py", ENDLESS), env={"TMPDIR": str(scratch)})
    running = process.stdout.readline()
    process.send_signal(number)
    outcome = command.finish(process)
    assert (outcome.code, outcome.stdout) == (3, "cleaned up\n")
    assert standings(outcome) == [("thread 3", 4), ("host", 8)]
    assert "Traceback" not in outcome.stderr
    assert_gone(running)
    assert [*scratch.iterdir(), *command.folder.glob(".*")] == []


def test_a_time_out_says_where_each_actor_stands(command):
    outcome = command.run_source(ENDLESS, "--timeout", 3)
    assert (outcome.code, outcome.report["problems"][0]["kind"]) == (3, "timeout")
    assert "thread 3 spins here" in outcome.stderr
    assert_gone(outcome.stdout)


def test_an_error_outranks_the_stop_and_a_program_that_ignores_it_is_killed(command):
    source = """
        import os, time
        from fake import *
        fault()
        while True:
            try:
                print(os.getpid(), flush=True); time.sleep(600)
            except BaseException:
                pass
    """
    process = command.start(command.write("program.py", source))
    running = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert command.finish(process).code == 1
    assert_gone(running)


def test_a_host_stuck_in_native_code_is_killed_and_its_line_is_shown(command):
    source = """
        import ctypes, os
        libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        libc.pthread_mutex_init(mutex, None); libc.pthread_mutex_lock(mutex)
        print(os.getpid(), flush=True); libc.pthread_mutex_lock(mutex)
    """
    process = command.start(command.write("program.py", source))
    running = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    outcome = command.finish(process)
    assert (outcome.code, standings(outcome)) == (3, [("host", 4)])
    assert_gone(running)


def test_the_program_does_not_outlive_a_killed_command(command):
    process = command.start(command.write("program.py", ENDLESS), env={"TMPDIR": str(command.folder)})
    running = process.stdout.readline()
    process.kill()
    command.finish(process)
    assert_gone(running)


def test_processes_left_running_are_ended(command):
    outcome = command.run_source("""
        import subprocess, sys
        sleeper = [sys.executable, "-c", "import time; print(flush=True); time.sleep(600)"]
        detached = subprocess.Popen(sleeper, start_new_session=True, stdout=subprocess.PIPE)
        detached.stdout.readline()
        print(detached.pid, subprocess.Popen(["sleep", "600"]).pid)
    """)
    assert "left 1 Python process running" in outcome.report["notes"][0]
    assert_gone(outcome.stdout)


def on_terminal(words, folder):
    environment = {**os.environ, "TERM": "xterm", "PS1": "prompt> "}
    return pexpect.spawn(words[0], words[1:], cwd=folder, env=environment, encoding="utf-8", timeout=60)


def test_pdb_works_on_a_terminal_and_the_report_is_coloured(command):
    script = command.write("program.py", "import fake; fake.launch(); x = 6\nbreakpoint()\nprint('after')")
    with on_terminal(command.words(script), command.folder) as terminal:
        terminal.expect_exact("(Pdb)")
        terminal.sendline("p x * 7")
        terminal.expect_exact("42")
        terminal.sendline("continue")
        terminal.expect_exact("\x1b[1;32mdrykernel: no errors")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


@pytest.mark.parametrize("reads", [False, True])
def test_ctrl_c_on_a_terminal(command, reads):
    script = command.write(
        "program.py", ENDLESS.replace("launch()", "launch(); input()" if reads else "launch()")
    )
    with on_terminal(command.words(script), command.folder) as terminal:
        terminal.sendline("typed")
        terminal.expect(r"running \d+ \d+\s")
        running = terminal.after
        terminal.sendintr()
        terminal.expect_exact("stopped by Ctrl-C")
        terminal.expect_exact("thread 3 spins here")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 3
    assert_gone(running)


def test_ctrl_z_and_fg_work_while_the_program_reads(command):
    script = command.write("program.py", "import fake; fake.launch()\nfor _ in 'ab': print(input().upper())")
    with on_terminal(["/bin/sh", "-i"], command.folder) as terminal:
        terminal.expect_exact("prompt> ")
        terminal.sendline(" ".join(command.words(script)))
        terminal.sendline("first")
        terminal.expect_exact("FIRST")
        terminal.sendcontrol("z")
        terminal.expect_exact("prompt> ")
        terminal.sendline("fg")
        terminal.expect_exact(script)
        terminal.sendline("second")
        terminal.expect_exact("SECOND")
        terminal.expect_exact("no errors")


def test_a_long_job_draws_a_bar_on_a_terminal_only(command):
    source = """
        import time
        from fake import *
        for done in range(3):
            current_session().progress("slow_kernel", done, 2)
            time.sleep(0.8 if done == 0 else 0)
    """
    assert "slow_kernel" not in command.run_source(source).stderr
    with on_terminal(command.words("program.py"), command.folder) as terminal:
        terminal.expect_exact("[############............] 50% slow_kernel\r\x1b[K")
