"""`drykernel run`: checks the request, runs the program in child processes, and delivers the report."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from drykernel.core.errors import DrykernelError, InvalidInputError
from drykernel.core.session import Options, Session
from drykernel.report import console, stored
from drykernel.report.model import Problem, Report, Trouble
from drykernel.report.words import counted
from drykernel.runner import cxx_programs, failures, merge, stream
from drykernel.runner.child import RUN_VARIABLE, SETTINGS_FILE, STOP_SIGNAL
from drykernel.runner.cxx_programs import CompilerFlags
from drykernel.runner.demands import Demands, account_for
from drykernel.runner.job import Job, started
from drykernel.runner.targets import Target, chosen_targets, command_variables

_BOOTSTRAP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bootstrap")
_PROGRAM_SUFFIXES = (".py", ".sh", *cxx_programs.SUFFIXES)
_ANSWER_SECONDS = 3.0
"""How long a stopped program has to say where it stands and to clean up."""
_NEWS_SECONDS = 0.02
_LINGER_SECONDS = 2.0
"""How long processes may outlive the program's main one, as multiprocessing's helpers do."""


@dataclass(frozen=True)
class Request:
    programs: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)
    target: str | None = None
    timeout_seconds: float | None = None
    json_path: str | None = None
    demands: Demands = field(default_factory=Demands)
    compiler_flags: CompilerFlags = field(default_factory=CompilerFlags)

    @property
    def command(self) -> tuple[str, ...]:
        return (*self.programs, *self.arguments)


def run_request(request: Request, *, quiet: bool = False) -> Report:
    """Whatever goes wrong becomes part of the report."""
    json_path = None
    try:
        json_path = _checked_json_path(request)
        report = _run(request)
    except KeyboardInterrupt:
        report = _unrun(request, Problem(Trouble.INTERRUPTED, "stopped by Ctrl-C"))
    except DrykernelError as error:
        report = _unrun(request, Problem.of(error))
    except Exception as error:
        if failures.debugging():
            console.write(failures.traceback_text(error))
        report = _unrun(request, failures.our_bug(f"{type(error).__name__}: {error}"))
    if json_path is not None:
        try:
            stored.save(report, json_path)
        except DrykernelError as error:
            report._problems.append(Problem.of(error))
    if not quiet:
        if console.on_terminal() and report.exit_status != 0:
            # What a killed process left of its progress bar, or the terminal's "^C".
            console.write("\n")
        console.show(report)
    return report


def _unrun(request: Request, problem: Problem) -> Report:
    return Report(Session(request.options), [problem], request.command)


def _checked_json_path(request: Request) -> str | None:
    if (path := request.json_path) is not None:
        if os.path.realpath(path) in map(os.path.realpath, request.programs) or path.endswith(
            _PROGRAM_SUFFIXES
        ):
            raise InvalidInputError(f"--json names the file for the report, and {path} is a program")
        if path.endswith((".bin", ".npy")):
            raise InvalidInputError(f"--json names the file for the report, and {path} is for data")
        stored.require_writable(path)
    return path


def _run(request: Request) -> Report:
    targets = chosen_targets(request.target, request.options)
    seconds = request.timeout_seconds
    if seconds is not None and not 0 < seconds < math.inf:
        raise InvalidInputError(f"the time-out must be a positive number of seconds, not {seconds:g}")
    program = _checked_program(request.programs, targets)
    expectations = request.demands.expectations()
    is_cxx, is_python = program.endswith(cxx_programs.SUFFIXES), not program.endswith(".sh")
    flags = request.compiler_flags
    if is_cxx:
        target = cxx_programs.target_of(request.programs, flags, targets)
        targets = chosen_targets(target.name, request.options)
        command = cxx_programs.command_for(request.programs, flags, target)
    elif flags.words():
        raise InvalidInputError(f"-I and -D are for a C++ program, and {program} is none")
    else:
        interpreter = [sys.executable] if is_python else _shell_for(program)
        command = [*interpreter, os.path.join(".", program) if program.startswith("-") else program]
    if request.options.ranks > 1 and not (is_cxx and targets[0].has_ranks):
        raise InvalidInputError(f"--ranks is for an Ascend program in C++, and {program} is none")
    with tempfile.TemporaryDirectory(prefix="drykernel-", ignore_cleanup_errors=True) as folder:
        settings: dict[str, object] = {
            "options": dataclasses.asdict(request.options),
            "targets": [t.name for t in targets],
        }
        settings["expectations"] = [dataclasses.asdict(each) for each in expectations]
        Path(folder, SETTINGS_FILE).write_text(json.dumps(settings))
        environment = _environment(folder) | (cxx_programs.ENVIRONMENT if is_cxx else {})
        environment |= command_variables(targets, environment)
        ending = _supervise([*command, *request.arguments], environment, folder, seconds)
        accounts = stream.read_accounts(folder)
        unchecked = {path.stem: path.read_text(errors="replace") for path in Path(folder).glob("*.unchecked")}
    ending = dataclasses.replace(ending, compiled=is_cxx)
    report = merge.merged_report(accounts, ending, request.options, request.command)
    if is_python and (reason := unchecked.pop(str(ending.main_pid), None)):
        report._problems.append(failures.our_bug(f"drykernel could not start in {reason}"))
    for reason in sorted(unchecked.values()):
        report._session.note(f"a process was not checked, because drykernel could not start in {reason}")
    chosen = ("--target", request.target) if is_cxx and request.target else ()
    report.demands = (*request.demands.words(), *chosen, *flags.words())
    report.num_sources = len(request.programs)
    account_for(expectations, report)
    merge.warn_if_nothing_was_checked(report, report._session, targets)
    return report


def _checked_program(programs: Sequence[str], targets: Sequence[Target]) -> str:
    suffixes = sorted({suffix for target in targets for suffix in target.suffixes})
    program = programs[0]
    suffix = os.path.splitext(program)[1]
    if len(programs) > 1 and suffix not in cxx_programs.SUFFIXES:
        raise InvalidInputError(
            f"a program is one {' or '.join(suffixes)} file, and its arguments go after `--`:\n"
            f"drykernel run {program} -- {' '.join(programs[1:])}"
        )
    if strays := [path for path in programs[1:] if not path.endswith(cxx_programs.SUFFIXES)]:
        raise InvalidInputError(
            f"{strays[0]} is no C++ source file; headers are found through `-I DIR`, "
            "and the program's own arguments go after `--`"
        )
    for path in programs:
        try:
            open(path, "rb").close()
        except OSError as error:
            raise InvalidInputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    if suffix in cxx_programs.SUFFIXES:
        return program
    if suffix == ".csl":
        raise InvalidInputError(
            f"cannot run {program} alone: give the script that calls `cslc` and `cs_python`"
        )
    if suffix not in suffixes:
        advice = "; in a notebook, use `%load_ext drykernel`" if suffix == ".ipynb" else ""
        raise InvalidInputError(
            f"cannot run {program}: a program is a {' or '.join(suffixes)} file, or C++ sources{advice}"
        )
    return program


def _shell_for(script: str) -> list[str]:
    """The interpreter of the `#!` line, so that the script need not be executable."""
    with open(script, "rb") as file:
        first = os.fsdecode(file.readline(4096))
    if not first.startswith("#!") or not (words := first[2:].strip().split(None, 1)):
        return [shutil.which("bash") or "/bin/sh"]
    if shutil.which(words[0]) is None:
        raise InvalidInputError(f"cannot run {script}: its interpreter {words[0]} does not exist")
    return words


def _environment(folder: str) -> dict[str, str]:
    environment = {**os.environ, RUN_VARIABLE: folder}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (_BOOTSTRAP, os.environ.get("PYTHONPATH"))))
    # `python` in a script or a subprocess call should be one that has drykernel.
    path = environment.get("PATH", os.defpath).split(os.pathsep)
    ours = os.path.dirname(sys.executable)
    if ours not in path:
        environment["PATH"] = os.pathsep.join([ours, *path])
    return environment


def _supervise(
    command: list[str], environment: dict[str, str], folder: str, seconds: float | None
) -> merge.Ending:
    console.flush_output()
    with started(command, environment) as (job, process):

        def all_ended() -> bool:
            return process.poll() is not None and not stream.living_processes(folder)

        stop, notes = None, []
        ended = bool(job.interruptions) or job.wait(lambda: process.poll() is not None, seconds)
        if process.returncode not in (None, 0):
            # A program that holds the terminal may die of Ctrl-C before the news of it reaches us.
            job.wait(lambda: bool(job.interruptions), _NEWS_SECONDS)
        if job.interruptions:
            number = job.interruptions[0]
            cause = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name
            stop = Trouble.INTERRUPTED, f"stopped by {cause}"
        elif not ended:
            stop = Trouble.TIMEOUT, f"the program was still running after {seconds:g} s"
        if stop is not None:
            _signal_all(job, folder, STOP_SIGNAL)
            job.send(signal.SIGCONT)
            job.wait(all_ended, _ANSWER_SECONDS)
        elif not job.wait(all_ended, _LINGER_SECONDS):
            left = counted(len(stream.living_processes(folder)), "Python process")
            notes.append(f"the program left {left} running, which drykernel ended; the rest is unchecked")
        _signal_all(job, folder, signal.SIGKILL)
    return merge.Ending(process.pid, process.returncode, stop, tuple(notes))


def _signal_all(job: Job, folder: str, number: int) -> None:
    """The job's group, and the program's Python processes that have left it."""
    for pid in stream.living_processes(folder):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getpgid(pid) != job.group:
                os.kill(pid, number)
    job.send(number)
