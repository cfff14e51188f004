"""Order inside one core: flags, events, pipe barriers, and the scalar unit's cache operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from drykernel import _native
from drykernel.core.findings import Kind
from drykernel.targets.ascend.arch import NUM_EVENT_IDS, Pipe
from drykernel.targets.ascend.machine.cores import Core, Handler, Stall
from drykernel.targets.ascend.machine.doubts import Doubt
from drykernel.targets.ascend.machine.pipes import PipeUnit
from drykernel.targets.ascend.machine.tokens import Tokens

_S, _ALL = int(Pipe.S), int(Pipe.ALL)
_SINGLE_PIPES = frozenset(Pipe) - {Pipe.ALL}


def single_pipe(core: Core, number: int) -> Pipe:
    if number not in _SINGLE_PIPES:
        core.refuse("a flag on `PIPE_ALL`" if number == _ALL else f"pipe number {number}")
    return Pipe(number)


def _flag(core: Core, source: int, target: int, number: int) -> Tokens:
    tokens = core.flags.get((source, target, number))
    if tokens is None:
        pipes = f"{single_pipe(core, source)}, {single_pipe(core, target)}"
        if not 0 <= number < NUM_EVENT_IDS:
            core.fail(Kind.MISUSE, f"there is no event id {number}: they run from 0 to {NUM_EVENT_IDS - 1}")
        tokens = Tokens(core, f"flag ({pipes}, EVENT_ID{number})", [core])
        core.flags[source, target, number] = tokens
    return tokens


def _event(core: Core, source: int, target: int, key: int) -> Tokens:
    tokens = core.flags.get((source, target, "event", key))
    if tokens is None:
        name = f"the event from {single_pipe(core, source)} to {single_pipe(core, target)}"
        tokens = core.flags[source, target, "event", key] = Tokens(core, name, [core])
    return tokens


def put(unit: PipeUnit, tokens: Tokens) -> None:
    tokens.put(unit.finished(), unit.site)


def _set(core: Core, source: int, tokens: Tokens) -> None:
    site = core.site()
    if tokens.num_sets > tokens.num_waits:
        core.warn(
            Kind.RESOURCE_CONFLICT,
            f"{tokens.name} is set twice with no wait between",
            f"set again by {core.name}",
            also=[core.at("set first here", tokens.last_set_site)] * (tokens.last_set_site != site),
            notes=[
                "a flag is one bit, so the device may lose the second set, and the second wait then hangs"
            ],
            help="wait for the flag before it is set again, or use another event id",
        )
    tokens.num_sets += 1
    tokens.last_set_site = site
    if source == _S:
        tokens.put(core.released(), site)
    else:
        core.pipe(source).submit(put, site, tokens)


def wait(core: Core, target: int, tokens: Tokens, *, from_afar: bool = False) -> Stall | None:
    tokens.num_waits += 1
    if target != _S:
        core.pipe(target).submit(PipeUnit.wait_for, core.site(), tokens)
        return None

    def take() -> None:
        core.learn(tokens.take(), from_afar=from_afar)

    if tokens.pending:
        take()
        return None
    core.awaited_flag = tokens
    return Stall(lambda: bool(tokens.pending), take, lambda: f"waits for {tokens.name}")


def set_flag(core: Core, source: int, target: int, number: int) -> None:
    if not core.auto:
        _set(core, source, _flag(core, source, target, number))


def wait_flag(core: Core, source: int, target: int, number: int) -> Stall | None:
    return None if core.auto else wait(core, target, _flag(core, source, target, number))


def record_event(core: Core, source: int, target: int, key: int) -> None:
    if not core.auto:
        _set(core, source, _event(core, source, target, key))


def await_event(core: Core, source: int, target: int, key: int) -> Stall | None:
    return None if core.auto else wait(core, target, _event(core, source, target, key))


def drain(core: Core, then: Callable[[], Any]) -> Any:
    """`then()` once no pipe is held."""

    def is_idle() -> bool:
        return all(unit.held_by is None for unit in core.pipes.values())

    return then() if is_idle() else Stall(is_idle, then, lambda: "waits for its pipes to drain")


def after_barriers(core: Core, then: Callable[[], Any]) -> Any:
    """`then()` once the pipes have passed the barriers that were issued on them."""
    if not core.num_queued_barriers:
        return then()
    return Stall(lambda: not core.num_queued_barriers, then, lambda: "waits for a pipe to reach its barrier")


def _all_finished(core: Core) -> _native.Knowledge:
    finished = core.launch.start
    for unit in core.pipes.values():
        finished = finished.joined(unit.finished())
    return finished


def _barrier(unit: PipeUnit) -> None:
    core, finished = unit.core, unit.barrier()
    core.drained = core.drained.joined(finished)
    core.scalar.acquire(finished, Doubt.BARRIER_STALLS_SCALAR)
    core.num_queued_barriers -= 1


def pipe_barrier(core: Core, pipe: int) -> Any:
    if pipe == _ALL:

        def drained() -> None:
            core.learn(_all_finished(core))
            core.known = core.released()

        return drain(core, drained)
    if pipe == _S:
        core.fail(
            Kind.MISUSE,
            "`pipe_barrier(PIPE_S)` is a hardware error",
            help="scalar code runs in order already; to order it against another pipe, use a flag",
        )
    core.num_queued_barriers += 1
    core.pipe(single_pipe(core, pipe)).submit(_barrier, core.site())
    return None


def dcci(core: Core) -> None:
    """It counts for the whole cache, whichever line it names."""
    core.scalar.acquire(core.known, 0)
    if core.known.tick_of(core.scalar) > core.written_back_at:
        # A barrier has passed the stores on in doubt, and nothing is in doubt any more.
        core.known = core.known.joined(core.scalar.release())
    core.written_back_at = core.machine.memory.native.now()
    core.scalar.begin(core.epoch)
    core.accesses_written_back = core.fiber.num_accesses


def dsb(core: Core) -> Any:
    def fence() -> None:
        ended = core.known.joined(core.drained)
        core.unfenced = {
            lane: ticks for lane, ticks in core.unfenced.items() if ended.tick_of(lane) <= ticks[1]
        }
        core.learn_in_doubt(_all_finished(core), Doubt.DSB_DRAINS)

    return after_barriers(core, fence)


HANDLERS: dict[str, Handler] = {
    "set_flag": set_flag,
    "wait_flag": wait_flag,
    "record_event": record_event,
    "await_event": await_event,
    "pipe_barrier": pipe_barrier,
    "dcci": dcci,
    "dsb": dsb,
}
