"""The process behind the `cslc` executable."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from drykernel.core.errors import DrykernelError
from drykernel.core.session import Session, activated, active_sessions
from drykernel.targets.cerebras.csl import command


def _compile_alone(arguments: Sequence[str]) -> int:
    """Under `check()` this process belongs to no run, so it tells of errors as a compiler does."""
    try:
        with activated(Session()):
            return command.main(list(arguments))
    except DrykernelError as error:
        at = error.span
        place = "cslc" if at is None else f"{at.file}:{at.line}:{at.column + 1}"
        raise SystemExit(f"{place}: error: {error.message}") from None


if __name__ == "__main__":
    sys.exit(command.main(sys.argv[1:]) if active_sessions() else _compile_alone(sys.argv[1:]))
