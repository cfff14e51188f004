"""Commands that judge files or arrays and run no program: their errors, progress, JSON and text."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from drykernel.core.errors import DrykernelError, InvalidInputError
from drykernel.core.session import Session, active_sessions
from drykernel.report import console, stored
from drykernel.report.model import Problem, Report, Subject, Trouble


def judge(
    work: Callable[[Session], object],
    *,
    json_path: str | os.PathLike[str] | None = None,
    inputs: Sequence[str | os.PathLike[str]] = (),
    quiet: bool = False,
    raising: bool = False,
) -> Report:
    """Run `work`, which tells the session what it finds. An enclosing check hears it too.

    For the command, whatever goes wrong becomes part of the report. With `raising`, as the Python
    functions have it, it is raised instead, and only findings are printed.
    """
    outer = next(reversed(active_sessions()), None) if raising else None
    bar = console.ProgressBar()
    session = Session(on_progress=bar.update, outer=outer)
    report = Report(session, subject=Subject.DATA)
    path = None
    try:
        path = _checked_json_path(json_path, inputs)
        work(session)
    except (Exception, KeyboardInterrupt) as error:
        if raising:
            raise
        report._problems.append(_problem_for(error))
    finally:
        bar.clear()
    try:
        if path is not None:
            stored.save(report, path)
    except DrykernelError as error:
        if raising:
            raise
        report._problems.append(Problem.of(error))
    if not quiet and outer is None:
        (console.show_diagnostics if raising else console.show)(report)
    return report


def _checked_json_path(
    path: str | os.PathLike[str] | None, inputs: Sequence[str | os.PathLike[str]]
) -> str | None:
    if path is None:
        return None
    name = os.fspath(path)
    if os.path.realpath(name) in map(os.path.realpath, inputs) or name.endswith((".bin", ".npy")):
        raise InvalidInputError(f"--json names the file for the report, and {name} is for data")
    stored.require_writable(name)
    return name


def _problem_for(error: BaseException) -> Problem:
    if isinstance(error, KeyboardInterrupt):
        return Problem(Trouble.INTERRUPTED, "stopped by Ctrl-C")
    if isinstance(error, DrykernelError):
        return Problem.of(error)
    if isinstance(error, MemoryError):
        return Problem(Trouble.UNSUPPORTED, "this machine ran out of memory")
    from drykernel.runner import failures

    if failures.debugging():
        console.write(failures.traceback_text(error))
    return failures.our_bug(f"{type(error).__name__}: {error}")
