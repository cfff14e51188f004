"""`TPUT_ASYNC` and `TGET_ASYNC`: copies on a DMA engine, which only their events wait for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from drykernel import _native
from drykernel.core.findings import Kind
from drykernel.targets.ascend.machine import flags
from drykernel.targets.ascend.machine.cores import Core, Handler
from drykernel.targets.ascend.machine.operands import Operand
from drykernel.targets.ascend.machine.pipes import PipeUnit
from drykernel.targets.ascend.tiles.operands import Tensor, tensor_from, tile_from

_MIN_SCRATCH_BYTES = 8
_INVALID = 0


@dataclass(eq=False)
class AsyncSession:
    engine: PipeUnit
    transfers: list[tuple[_native.Knowledge, int]] = field(default_factory=list)
    """What the end of each tells, and its site. An event's handle is its place here, from 1."""
    num_completed: int = 0
    num_tested: int = 0


def build_session(core: Core, wire: bytes) -> int:
    """Returns its handle, which is unique in the launch."""
    tile = tile_from(wire)
    if tile.buffer != "Vec" or tile.size_bytes < _MIN_SCRATCH_BYTES:
        core.fail(Kind.MISUSE, f"a session's scratch must be a `Vec` tile of 8 bytes or more, not a {tile}")
    core.launch.sessions.append(AsyncSession(PipeUnit(core, None)))
    return len(core.launch.sessions)


def _session(core: Core, handle: int) -> AsyncSession:
    sessions = core.launch.sessions
    if not 0 < handle <= len(sessions):
        core.fail(Kind.MISUSE, "this session has not been built", help="call `BuildAsyncSession` on it first")
    if (owner := sessions[handle - 1].engine.core) is not core:
        core.fail(Kind.MISUSE, f"this session belongs to {owner.name}", help="build one on each core")
    return sessions[handle - 1]


def _is_flat(tensor: Tensor) -> bool:
    expected = 1
    for extent, stride in zip(reversed(tensor.shape), reversed(tensor.strides), strict=True):
        if extent <= 0 or (extent > 1 and stride != expected):
            return False
        expected *= extent
    return True


def _copy(engine: PipeUnit, target: Operand, source: Operand) -> None:
    engine.write(target, source.array, engine.read(source))


def start(core: Core, call: str, handle: int, target_wire: bytes, source_wire: bytes) -> Any:
    session, target, source = _session(core, handle), tensor_from(target_wire), tensor_from(source_wire)
    if not (_is_flat(target) and _is_flat(source)):
        core.fail(
            Kind.MISUSE,
            f"`{call}` needs flat, contiguous tensors, so it moves nothing and its event is invalid",
            help=f"copy row by row, or use `{call.removesuffix('_ASYNC')}`",
        )
    if target.size < source.size or target.element != source.element:
        message = f"`{call}` copies {source.size:,} {source.element} into {target.size:,} {target.element}"
        core.fail(Kind.LAYOUT_MISMATCH, message)
    flat = (source.size,), (source.dtype.itemsize,), source.dtype
    operands = core.gm(target.address, *flat), core.gm(source.address, *flat)

    def issue() -> int:
        engine = session.engine
        engine.known = engine.known.joined(core.handed_over())
        engine.submit(PipeUnit.perform, core.site(), _copy, operands)
        session.transfers.append((engine.finished(), core.site()))
        return len(session.transfers)

    return flags.after_barriers(core, issue)


def wait(core: Core, handle: int, event: int) -> bool:
    if event == _INVALID:
        return True
    session = _session(core, handle)
    if event > len(session.transfers):
        core.fail(Kind.MISUSE, "this event belongs to another session")
    session.num_completed = max(session.num_completed, event)
    core.learn(session.transfers[event - 1][0], from_afar=True)
    return True


def test(core: Core, handle: int, event: int) -> bool:
    """The first look finds a transfer unfinished, as it may on a device."""
    if event != _INVALID:
        session = _session(core, handle)
        if event > max(session.num_completed, session.num_tested):
            session.num_tested = event
            return False
    return wait(core, handle, event)


HANDLERS: dict[str, Handler] = {
    "comm.session": build_session,
    "comm.start": start,
    "comm.complete": wait,
    "comm.is_complete": test,
}
