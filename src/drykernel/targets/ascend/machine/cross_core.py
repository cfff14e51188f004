"""Counters and barriers between the cores of one launch."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import Any

from drykernel import _native
from drykernel.core.findings import Kind
from drykernel.targets.ascend.arch import MAX_PENDING_CROSS_CORE, NUM_CROSS_CORE_IDS, CoreKind, Pipe
from drykernel.targets.ascend.machine import flags
from drykernel.targets.ascend.machine.cores import Core, Handler, Stall
from drykernel.targets.ascend.machine.pipes import NOTHING, PipeUnit
from drykernel.targets.ascend.machine.tokens import Tokens

_SYNC_ALL_KINDS = ((CoreKind.VECTOR,), (CoreKind.CUBE,), (CoreKind.VECTOR, CoreKind.CUBE))


class Meeting:
    """Each receiver's counter goes up once every sender has signalled."""

    def __init__(self, senders: list[Core], counters: list[Tokens]) -> None:
        self.counters = counters
        self.arrivals: dict[Core, deque[tuple[_native.Knowledge, int]]] = {core: deque() for core in senders}
        self._num_missing = len(senders)

    @property
    def missing(self) -> list[Core]:
        return [core for core, queue in self.arrivals.items() if not queue]

    def arrive(self, core: Core, released: _native.Knowledge, site: int) -> None:
        queue = self.arrivals[core]
        self._num_missing -= not queue
        queue.append((released, site))
        if self._num_missing:
            return
        joined = NOTHING
        for queue in self.arrivals.values():
            joined = joined.joined(queue.popleft()[0])
        self._num_missing = len(self.missing)
        for counter in self.counters:
            counter.put(joined, site)
        if any(len(counter.pending) == MAX_PENDING_CROSS_CORE + 1 for counter in self.counters):
            core.warn(
                Kind.RESOURCE_CONFLICT,
                f"{self.counters[0].name} can have more than {MAX_PENDING_CROSS_CORE} signals pending",
                site=site,
                help="have the receiver signal back, so that the sender cannot run this far ahead",
            )


def _counter(core: Core, number: int, sort: str = "cross-core") -> Tokens:
    if (sort, number) not in core.flags:
        core.flags[sort, number] = Tokens(core, f"{sort} flag {number}", [])
    return core.flags[sort, number]


def _meeting(core: Core, key: Hashable, senders: list[Core], counters: list[Tokens]) -> Meeting:
    meeting = core.launch.meetings[key] = Meeting(senders, counters)
    for counter in counters:
        counter.meetings.append(meeting)
    return meeting


def _arrive(unit: PipeUnit, meeting: Meeting) -> None:
    meeting.arrive(unit.core, unit.finished(), unit.site)


def _signal(core: Core, pipe: int, meeting: Meeting) -> Any:
    if flags.single_pipe(core, pipe) is Pipe.S:
        return flags.after_barriers(core, lambda: meeting.arrive(core, core.handed_over(), core.site()))
    return core.pipe(pipe).submit(_arrive, core.site(), meeting)


def _check_number(core: Core, number: int, count: int) -> None:
    if not 0 <= number < count:
        core.fail(Kind.MISUSE, f"there is no cross-core flag {number} here: they run from 0 to {count - 1}")


def _need_mixed(core: Core, what: str) -> None:
    if len(core.siblings) == 1:
        core.refuse(f"{what} in a kernel that has only {core.kind} cores")


def signal_cores(core: Core, pipe: int, message: int) -> Any:
    mode, number = message >> 4 & 0xF, message >> 8
    _check_number(core, number, NUM_CROSS_CORE_IDS)
    if message & 0xF != 1 or mode > 2 or (mode == 1 and core.kind is CoreKind.CUBE):
        core.refuse(f"`ffts_cross_core_sync` with the message {message:#x} on a {core.kind} core")
    key = mode, number, core.kind, core.seat.block if mode else None
    if (meeting := core.launch.meetings.get(key)) is None:
        if mode:
            _need_mixed(core, f"mode {mode} of `ffts_cross_core_sync`")
        cores = core.siblings if mode else core.launch.cores
        senders = [each for each in cores if each.kind is core.kind]
        receivers = [each for each in cores if each.kind is not core.kind] if mode == 2 else senders
        if not mode:
            _check_resident(core)
        meeting = _meeting(core, key, senders, [_counter(each, number) for each in receivers])
    return _signal(core, pipe, meeting)


def wait_for_cores(core: Core, number: int) -> Stall | None:
    _check_number(core, number, NUM_CROSS_CORE_IDS)
    return flags.wait(core, Pipe.S, _counter(core, number), from_afar=True)


def _check_intra_block(core: Core, call: str, number: int) -> None:
    if not core.arch.is_a5:
        core.refuse(f"A5's `{call}` on {core.arch.name}")
    _need_mixed(core, f"`{call}`")
    _check_number(core, number, NUM_CROSS_CORE_IDS * (2 if core.kind is CoreKind.CUBE else 1))


def set_intra_block(core: Core, pipe: int, number: int) -> Any:
    _check_intra_block(core, "set_intra_block", number)
    if (meeting := core.launch.meetings.get((core, number))) is None:
        cube, *vectors = core.siblings
        if core is cube:
            half, theirs = divmod(number, NUM_CROSS_CORE_IDS)
            counter = _counter(vectors[half], theirs, "intra-block")
        else:
            counter = _counter(cube, number + NUM_CROSS_CORE_IDS * core.seat.subblock, "intra-block")
        meeting = _meeting(core, (core, number), [core], [counter])
    return _signal(core, pipe, meeting)


def wait_intra_block(core: Core, pipe: int, number: int) -> Stall | None:
    _check_intra_block(core, "wait_intra_block", number)
    counter = _counter(core, number, "intra-block")
    return flags.wait(core, flags.single_pipe(core, pipe), counter, from_afar=True)


def _check_resident(core: Core) -> None:
    if (most := core.arch.max_ai_cores) is None:
        return
    most *= 2 if core.kind is CoreKind.VECTOR and len(core.siblings) == 1 else 1
    if core.launch.blocks > most:
        core.warn(
            Kind.DEADLOCK,
            f"all {core.launch.blocks:,} blocks meet here, but {core.arch.name} runs at most {most} at once",
            notes=[
                "here they all run at once; on a device the first would wait for blocks that cannot start"
            ],
            help=f"launch at most {most} blocks, and loop over the work",
        )


def sync_all(core: Core, which: int) -> Any:
    kinds = _SYNC_ALL_KINDS[which]
    if core.kind not in kinds:
        core.refuse(f"`SYNCALL` of the {kinds[0]} cores, called on a {core.kind} core,")
    if (meeting := core.launch.meetings.get(kinds)) is None:
        _check_resident(core)
        members = [each for each in core.launch.cores if each.kind in kinds]
        for each in members:
            each.flags[kinds] = Tokens(each, "`SYNCALL`", [])
        meeting = _meeting(core, kinds, members, [each.flags[kinds] for each in members])

    def meet() -> Stall | None:
        meeting.arrive(core, core.handed_over(), core.site())
        return flags.wait(core, Pipe.S, core.flags[kinds], from_afar=True)

    return flags.after_barriers(core, meet)


HANDLERS: dict[str, Handler] = {
    "ffts_cross_core_sync": signal_cores,
    "wait_flag_dev": wait_for_cores,
    "set_intra_block": set_intra_block,
    "wait_intra_block": wait_intra_block,
    "sync_all": sync_all,
}
