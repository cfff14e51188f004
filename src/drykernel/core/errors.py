"""The ways a run ends without a verdict on the program's kernels."""

from __future__ import annotations

from drykernel.core.spans import Span


class DrykernelError(Exception):
    """A message for the user, shown without a traceback."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span


class InvalidInputError(DrykernelError):
    """Wrong usage, unreadable input, or a program that does not compile."""


class UnsupportedError(DrykernelError):
    """A feature that is not modelled, or a stated limit. The program may well be right."""


class ProgramFailedError(DrykernelError):
    """A compiled program has crashed in its host code."""


class RunAborted(BaseException):
    """The program cannot go on after a reported error, such as a deadlock.

    It is no `Exception`, so that the program's own handlers do not swallow it.
    """
