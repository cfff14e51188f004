"""`drykernel run --ranks N main.cpp kernel.cpp`: builds the program and runs a copy for each rank."""

from __future__ import annotations

from drykernel import cxx
from drykernel.core.errors import InvalidInputError, UnsupportedError
from drykernel.core.session import current_session
from drykernel.targets.ascend.arch import arch_named
from drykernel.targets.ascend.host import acl, hccl, memory, mpi, system  # noqa: F401 - they serve calls
from drykernel.targets.ascend.host.world import World
from drykernel.targets.ascend.machine import Machine
from drykernel.targets.ascend.toolchain.passes import build


def run(program: cxx.Program) -> int:
    """Returns the program's exit status."""
    options = current_session().options
    if options.ranks > hccl.MAX_RANKS:
        raise UnsupportedError(
            f"{options.ranks:,} ranks are more than the limit of {hccl.MAX_RANKS}, "
            "which is how many windows a communicator's context holds"
        )
    machine, built = Machine(arch_named(options.arch)), build(program)
    if not built.host.exports("main"):
        raise InvalidInputError(
            f"there is no `main` in {', '.join(source.name for source in program.sources)}\n"
            "give the host's source too, or launch the kernel from Python with `drykernel.load`"
        )
    return World(machine, built, program, options.ranks).run()
