"""The JSON report. Within a schema fields are only added, and a reader skips those it does not know."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import stat

from drykernel import __version__
from drykernel.core.errors import InvalidInputError
from drykernel.core.session import Options, Session
from drykernel.report import records
from drykernel.report.model import Report, Subject
from drykernel.report.sources import shown_path

SCHEMA = 1


def dumps(report: Report) -> str:
    document = {
        "schema": SCHEMA,
        "verdict": report.verdict,
        "exit_code": report.exit_code,
        "backend": report.subject,
        "version": __version__,
        "command": report.command,
        "options": dataclasses.asdict(report.options),
        "exit_status": report.exit_status,
        "checked": dataclasses.asdict(report.checked),
        "findings": [records.finding_record(finding, shown_path) for finding in report.findings],
        "problems": [records.problem_record(problem, shown_path) for problem in report.problems],
        "launches": [records.launch_record(launch, shown_path) for launch in report.launches],
        "notes": report.notes,
    }
    if judgements := report._session.judgements:
        document["judgements"] = [records.judgement_record(each) for each in judgements]
    if report.demands:
        document["demands"] = report.demands
    if report.num_sources > 1:
        document["num_sources"] = report.num_sources
    return json.dumps(document, indent=2, default=int) + "\n"


def loads(text: str | bytes, name: str = "the text") -> Report:
    try:
        document = json.loads(text)
        if document["schema"] != SCHEMA:
            raise InvalidInputError(
                f"{name} has report schema {document['schema']!r}; this version reads schema {SCHEMA}"
            )
        return _report_from(document)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        reason = f"it has no field {error}" if isinstance(error, KeyError) else str(error)
        raise InvalidInputError(f"{name} is not a drykernel report: {reason}") from None


def _report_from(document: records.Record) -> Report:
    known = {field.name for field in dataclasses.fields(Options)}
    session = Session(Options(**{key: value for key, value in document["options"].items() if key in known}))
    session.count(launches=document["checked"]["launches"], accesses=document["checked"]["accesses"])
    for record in document["findings"]:
        session.report(records.finding_from(record))
    for record in document["launches"]:
        session.summarize(records.launch_from(record))
    session.notes.extend(document["notes"])
    session.judgements.extend(map(records.judgement_from, document.get("judgements", ())))
    problems = [records.problem_from(record) for record in document["problems"]]
    subject, demands = Subject(document["backend"]), tuple(document.get("demands", ()))
    command, num_sources = tuple(document["command"]), document.get("num_sources", 1)
    return Report(session, problems, command, document["exit_status"], subject, demands, num_sources)


def load(path: str | os.PathLike[str]) -> Report:
    try:
        with open(path, "rb") as file:
            return loads(file.read(), os.fspath(path))
    except OSError as error:
        raise InvalidInputError(f"cannot read {os.fspath(path)}: {error.strerror}") from None


def require_writable(path: str) -> None:
    """Refuse a path that `save` would fail on, before a long run is spent."""
    folder = os.path.dirname(os.path.realpath(path))
    if not path or os.path.isdir(path) or path.endswith(os.sep):
        reason = "it is a directory"
    elif os.path.exists(path) and not os.access(path, os.W_OK):
        reason = "permission denied"
    elif _is_stream(path):
        return
    elif not os.path.isdir(folder):
        reason = f"there is no directory {shown_path(folder)}"
    else:
        draft = _draft_for(path)
        try:
            with open(draft, "w"):
                os.unlink(draft)
            return
        except OSError as error:
            reason = str(error.strerror).lower()
    raise InvalidInputError(f"cannot write the JSON report to {path or '.'}: {reason}")


def save(report: Report, path: str) -> None:
    """A reader sees the old file or the whole new one, never a part."""
    text, draft = dumps(report), _draft_for(path)
    try:
        if _is_stream(path):
            with open(path, "a", encoding="ascii") as file:
                file.write(text)
        else:
            with open(draft, "w", encoding="ascii") as file:
                file.write(text)
            os.replace(draft, os.path.realpath(path))
    except OSError as error:
        raise InvalidInputError(f"cannot write the JSON report to {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


def _is_stream(path: str) -> bool:
    """A pipe, a device, or a descriptor such as /dev/stdout: written to, never replaced."""
    if not os.path.exists(path):
        return False
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return descriptor or not stat.S_ISREG(os.stat(path).st_mode)


def _draft_for(path: str) -> str:
    return os.path.join(os.path.dirname(os.path.realpath(path)), f".drykernel-{os.getpid()}.tmp")
