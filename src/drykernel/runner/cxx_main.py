"""The main module of the process that runs a C++ program. `cxx_programs.command_for` writes its arguments."""

from __future__ import annotations

import json
import pkgutil
import sys
from pathlib import Path

from drykernel.cxx import Program


def main() -> int:
    entry, sources, include_dirs, defines = json.loads(sys.argv[1])
    program = Program(
        tuple(map(Path, sources)),
        tuple(Path(folder).absolute() for folder in include_dirs),
        tuple((name, value) for name, value in defines),
        tuple(sys.argv[2:]),
    )
    return int(pkgutil.resolve_name(entry)(program))


if __name__ == "__main__":
    sys.exit(main())
