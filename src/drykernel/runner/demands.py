"""The options `--expect` and `--once`: checked before the run, and accounted for after it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from drykernel.core.errors import InvalidInputError
from drykernel.core.expectations import Expectation, never_judged
from drykernel.core.findings import Aspect
from drykernel.report.model import Problem, Report


@dataclass(frozen=True)
class Demands:
    expect: tuple[str, ...] = ()
    """Each is `BUFFER=FILE`."""
    once: tuple[str, ...] = ()
    atol: float | None = None
    rtol: float | None = None
    allow_non_finite: bool = False

    def expectations(self) -> list[Expectation]:
        """One for each buffer. Files are opened now, so that a long run is not spent on a typing error."""
        if not self.expect and (self.atol is not None or self.rtol is not None or self.allow_non_finite):
            raise InvalidInputError("a tolerance applies to --expect BUFFER=FILE, which is not given")
        paths: dict[str, str | None] = {}
        for option in self.expect:
            buffer, _, path = (part.strip() for part in option.partition("="))
            if not buffer or not path:
                raise InvalidInputError(f"--expect takes BUFFER=FILE, such as out=golden.npy, not {option!r}")
            if buffer in paths:
                raise InvalidInputError(f"--expect names `{buffer}` twice")
            paths[buffer] = self._checked(os.path.expanduser(path))
        once = [buffer.strip() for buffer in self.once]
        if not all(once):
            raise InvalidInputError("--once takes the name of a buffer")
        return [
            Expectation(
                buffer, paths.get(buffer), buffer in once, self.atol, self.rtol, self.allow_non_finite
            )
            for buffer in dict.fromkeys([*paths, *once])
        ]

    def _checked(self, path: str) -> str:
        from drykernel.oracle import files
        from drykernel.oracle.tolerances import Tolerance

        Tolerance(self.atol or 0, self.rtol or 0)
        files.read(path.replace("{rank}", "0"))
        return os.path.abspath(path)  # The program may change its directory.

    def words(self) -> list[str]:
        """As the command line has them."""
        pairs = [("--expect", each) for each in self.expect] + [("--once", each) for each in self.once]
        pairs += [
            (name, str(value))
            for name, value in (("--atol", self.atol), ("--rtol", self.rtol))
            if value is not None
        ]
        return [word for pair in pairs for word in pair] + ["--allow-non-finite"] * self.allow_non_finite


def account_for(expectations: list[Expectation], report: Report) -> None:
    """An expectation that no process has judged must not pass."""
    session = report._session
    explained = bool(report.errors or report.problems)
    judged = {(judgement.buffer, judgement.aspect) for judgement in session.judgements}
    for demand in expectations:
        if (demand.buffer, Aspect.MATH if demand.file else Aspect.LAYOUT) in judged:
            continue
        if explained:
            session.note(f"what is expected of `{demand.buffer}` was not checked")
        else:
            report._problems.append(Problem.of(never_judged(demand, session.buffers)))
