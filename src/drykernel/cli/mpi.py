"""Joins the other processes of an `mpiexec`, if that is what started this one."""

from __future__ import annotations

import os
from typing import Any

import click

_LAUNCHERS = (("PMI_SIZE", "PMI_RANK"), ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"))

alone_option = click.option("--no-mpi", is_flag=True, help="Under mpiexec, do all the work in this process.")


def communicator(ctx: click.Context, alone: bool) -> Any:
    """None for a process that works alone. Without mpi4py, the first process does, and the others exit."""
    for size, rank in () if alone else _LAUNCHERS:
        if os.environ.get(size, "1") == "1":
            continue
        first = os.environ.get(rank, "0") == "0"
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            reason = f"{str(error).splitlines()[0]}; install drykernel[mpi] and an MPI library"
        else:
            if MPI.COMM_WORLD.Get_size() > 1:
                return MPI.COMM_WORLD
            reason = "mpi4py uses another MPI library than this mpiexec"
        if not first:
            ctx.exit(0)
        click.echo(f"note: the first process does all the work: {reason}", err=True)
        break
    return None
