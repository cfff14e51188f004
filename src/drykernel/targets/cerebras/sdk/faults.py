"""How the host API reports what is wrong with a call."""

from __future__ import annotations

from drykernel.core.errors import DrykernelError, InvalidInputError, UnsupportedError
from drykernel.core.findings import Finding, Kind, Location, Recoverable, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import Span, caller_span

HOST = "host"


class RejectedCallError(Recoverable, RuntimeError):
    """The SDK raises RuntimeError for a call that it does not take."""


def host_at(span: Span | None, label: str) -> tuple[Location, ...]:
    return () if span is None else (Location(span, HOST, label),)


def flag(kind: Kind, severity: Severity, message: str, *notes: str, help: str = "") -> Finding:
    """Report a finding at the host's current call."""
    finding = Finding(kind, severity, message, host_at(caller_span(), "called by the host"), notes, help)
    current_session().report(finding)
    return finding


def reject(kind: Kind, message: str, *notes: str, help: str = "") -> RejectedCallError:
    """Report an error that keeps the call from being made. Returns the exception to raise."""
    error = RejectedCallError(message)
    error.warning = flag(kind, Severity.ERROR, message, *notes, help=help)
    return error


def refuse(what: str, span: Span | None = None) -> DrykernelError:
    return current_session().refuse(UnsupportedError(f"{what} is not modelled", span or caller_span()))


def invalid(message: str, span: Span | None = None) -> DrykernelError:
    return current_session().refuse(InvalidInputError(message, span or caller_span()))
