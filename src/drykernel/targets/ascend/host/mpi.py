"""MPI on the world communicator. It orders hosts, never the work on their streams.

Every collective waits for all ranks, as the standard allows, but orders only along the flow of its data.
"""

from __future__ import annotations

import functools
from collections.abc import Generator
from typing import Any

import numpy as np

from drykernel.core.errors import ProgramFailedError, UnsupportedError
from drykernel.core.scheduler import Wait
from drykernel.targets.ascend.host.calls import Blocking, Rejected, serves
from drykernel.targets.ascend.host.meetings import Meeting
from drykernel.targets.ascend.host.rank import Rank

_WORLD = 0x44000000
_IN_PLACE = 2**64 - 1
_TYPES = {
    **{0x4C000101: "int8", 0x4C000102: "uint8", 0x4C00010D: "uint8", 0x4C00013B: "uint8"},
    **{0x4C000405: "int32", 0x4C000439: "int32", 0x4C000406: "uint32", 0x4C00043D: "uint32"},
    **{0x4C000807: "int64", 0x4C000809: "int64", 0x4C00083A: "int64"},
    **{0x4C000808: "uint64", 0x4C00083E: "uint64", 0x4C00040A: "float32", 0x4C00080B: "float64"},
}
_OPERATIONS: dict[int, tuple[str, np.ufunc]] = {
    0x58000001: ("MPI_MAX", np.maximum),
    0x58000002: ("MPI_MIN", np.minimum),
    0x58000003: ("MPI_SUM", np.add),
    0x58000004: ("MPI_PROD", np.multiply),
    0x58000005: ("MPI_LAND", np.logical_and),
    0x58000007: ("MPI_LOR", np.logical_or),
}


@serves("MPI_Init")
def _init(rank: Rank) -> None:
    if rank.mpi_started:
        raise Rejected("is called a second time")
    rank.mpi_started = True


@serves("MPI_Initialized")
def _initialized(rank: Rank) -> int:
    return rank.mpi_started


@serves("MPI_Finalized")
def _finalized(rank: Rank) -> int:
    return rank.mpi_ended


@serves("MPI_Finalize")
def _finalize(rank: Rank) -> Blocking:
    _check_world(rank, _WORLD)
    yield from _collective(rank, {})
    rank.mpi_ended = True
    return None


@serves("MPI_Abort")
def _abort(rank: Rank, status: int) -> None:
    raise ProgramFailedError(f"rank {rank.number} called `MPI_Abort` with status {status}", rank.span())


@serves("MPI_Comm_rank")
def _rank(rank: Rank, comm: int) -> int:
    _check_world(rank, comm)
    return rank.number


@serves("MPI_Comm_size")
def _size(rank: Rank, comm: int) -> int:
    _check_world(rank, comm)
    return rank.world.size


@serves("MPI_Barrier")
def _barrier(rank: Rank, comm: int) -> Blocking:
    _check_world(rank, comm)
    (yield from _collective(rank, {})).inform(rank.actor)
    return None


@serves("MPI_Bcast")
def _broadcast(rank: Rank, address: int, count: int, datatype: int, root: int, comm: int) -> Blocking:
    _check_world(rank, comm, root)
    buffer = rank.host_bytes(address, _size_bytes(count, datatype))
    sent = buffer.copy() if rank.number == root else None
    meeting = yield from _collective(rank, {"root": root, "size in bytes": buffer.size}, sent)
    meeting.inform(rank.actor, [root])
    if rank.number != root:
        buffer[:] = meeting.arrivals[root].brings
    return None


@serves("MPI_Allreduce")
def _all_reduce(
    rank: Rank, send: int, receive: int, count: int, datatype: int, op: int, comm: int
) -> Blocking:
    return _reduce(rank, send, receive, count, datatype, op, None, comm)


@serves("MPI_Reduce")
def _reduce(
    rank: Rank, send: int, receive: int, count: int, datatype: int, op: int, root: int | None, comm: int
) -> Blocking:
    _check_world(rank, comm, root)
    size_bytes = _size_bytes(count, datatype)
    if op not in _OPERATIONS:
        raise UnsupportedError(f"the MPI operation {op:#x} is not modelled")
    dtype, (name, combine) = _TYPES[datatype], _OPERATIONS[op]
    sent = rank.host_bytes(receive if send == _IN_PLACE else send, size_bytes).copy().view(dtype)
    meeting = yield from _collective(
        rank, {"root": root, "count": count, "type": dtype, "operation": name}, sent
    )
    if root in (None, rank.number):
        meeting.inform(rank.actor)
        with np.errstate(all="ignore"):
            result = functools.reduce(combine, _brought(meeting))
        rank.host_bytes(receive, size_bytes)[:] = result.astype(dtype).view(np.uint8)
    return None


@serves("MPI_Allgather")
def _all_gather(rank: Rank, *arguments: int) -> Blocking:
    send, count, datatype, receive, each_count, each_type, comm = arguments
    return _gather(rank, send, count, datatype, receive, each_count, each_type, None, comm)


@serves("MPI_Gather")
def _gather(
    rank: Rank,
    send: int,
    count: int,
    datatype: int,
    receive: int,
    each_count: int,
    each_type: int,
    root: int | None,
    comm: int,
) -> Blocking:
    _check_world(rank, comm, root)
    receives = root in (None, rank.number)
    if send == _IN_PLACE:
        count, datatype = each_count, each_type
        send = receive + rank.number * _size_bytes(count, datatype)
    sent = rank.host_bytes(send, _size_bytes(count, datatype)).copy()
    if receives and (expected := _size_bytes(each_count, each_type)) != sent.size:
        raise Rejected(f"sends {sent.size:,} bytes, but receives {expected:,} from each rank")
    meeting = yield from _collective(rank, {"root": root, "size in bytes": sent.size}, sent)
    if receives:
        meeting.inform(rank.actor)
        rank.host_bytes(receive, sent.size * meeting.size)[:] = np.concatenate(_brought(meeting))
    return None


def _brought(meeting: Meeting) -> list[Any]:
    return [meeting.arrivals[member].brings for member in range(meeting.size)]


def _check_world(rank: Rank, comm: int, root: int | None = None) -> None:
    if not rank.mpi_started or rank.mpi_ended:
        raise Rejected(f"is called {'after `MPI_Finalize`' if rank.mpi_ended else 'before `MPI_Init`'}")
    if comm != _WORLD:
        raise UnsupportedError("MPI communicators other than `MPI_COMM_WORLD` are not modelled")
    if root is not None and not 0 <= root < rank.world.size:
        raise Rejected(f"is given the root {root}, and the ranks are 0 to {rank.world.size - 1}")


def _size_bytes(count: int, datatype: int) -> int:
    if datatype not in _TYPES:
        raise UnsupportedError(f"the MPI datatype {datatype:#x} is not modelled")
    if count < 0:
        raise Rejected(f"is given the count {count}")
    return count * np.dtype(_TYPES[datatype]).itemsize


def _collective(rank: Rank, terms: dict[str, object], brings: Any = None) -> Generator[Wait, None, Meeting]:
    """Ranks in different calls never meet, which is the deadlock that it would be."""
    rank.num_mpi_calls += 1
    return rank.meet(("MPI", rank.num_mpi_calls), rank.number, rank.world.size, terms, brings)
