"""ACL's devices, streams and events, and launches.

Whether destroying a stream or resetting a device waits for its work is unconfirmed. Here both do.
"""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import ClassVar

from drykernel.core.findings import Kind
from drykernel.core.scheduler import Steps
from drykernel.core.session import current_session
from drykernel.targets.ascend.host.calls import Blocking, Rejected, serves
from drykernel.targets.ascend.host.handles import Resource
from drykernel.targets.ascend.host.rank import Rank
from drykernel.targets.ascend.host.streams import Event, Stream
from drykernel.targets.ascend.machine import run_launch

_REPEAT_INITIALIZE = 100002
_FEWEST_DEVICES = 8
"""A box has this many, or one for each rank."""


@dataclass(eq=False)
class Context(Resource):
    noun: ClassVar[str] = "context"
    device: int


@serves("aclInit")
def _init(rank: Rank) -> int:
    was_started, rank.acl_started = rank.acl_started, True
    return -_REPEAT_INITIALIZE if was_started else 0


@serves("aclFinalize")
def _finalize(rank: Rank) -> None:
    rank.acl_started = False


@serves("aclGetRecentErrMsg")
def _recent_error(rank: Rank) -> int:
    return ctypes.addressof(rank.last_error)


@serves("aclrtGetDeviceCount")
def _device_count(rank: Rank) -> int:
    return max(rank.world.size, _FEWEST_DEVICES)


@serves("aclrtSetDevice")
def _set_device(rank: Rank, device: int) -> None:
    rank.device = _checked_device(rank, device)
    rank.world.machine.ranks[device] = rank.number


@serves("aclrtGetDevice")
def _get_device(rank: Rank) -> int:
    # Programs ask in order to learn whether one is set, so the failure is no finding.
    return -1 if rank.device is None else rank.device


@serves("aclrtResetDevice")
def _reset_device(rank: Rank, device: int) -> Blocking:
    _checked_device(rank, device)
    yield from rank.wait_for([stream.last for stream in rank.streams if stream.device == device])
    return None


@serves("aclrtSynchronizeDevice")
def _synchronize_device(rank: Rank) -> Blocking:
    return _reset_device(rank, rank.current_device())


@serves("aclrtCreateContext")
def _create_context(rank: Rank, device: int) -> int:
    _set_device(rank, device)
    return rank.handles.add(Context(device))


@serves("aclrtSetCurrentContext")
def _set_context(rank: Rank, handle: int) -> None:
    rank.device = rank.handles.get(handle, Context).device


@serves("aclrtDestroyContext")
def _destroy_context(rank: Rank, handle: int) -> None:
    rank.handles.get(handle, Context).destroyed = rank.here("destroyed here")


@serves("aclrtCreateStream")
def _create_stream(rank: Rank) -> int:
    return rank.handles.add(rank.new_stream(f"stream {len(rank.handles.all(Stream)) + 1}"))


@serves("aclrtDestroyStream")
def _destroy_stream(rank: Rank, handle: int) -> Blocking:
    stream = rank.handles.get(handle, Stream)
    yield from rank.wait_for([stream.last])
    stream.destroyed = rank.here("destroyed here")
    return None


@serves("aclrtSynchronizeStream")
def _synchronize_stream(rank: Rank, handle: int) -> Blocking:
    yield from rank.wait_for([rank.stream(handle).last])
    return None


@serves("aclrtCreateEvent")
def _create_event(rank: Rank) -> int:
    return rank.handles.add(Event())


@serves("aclrtDestroyEvent")
def _destroy_event(rank: Rank, handle: int) -> None:
    rank.handles.get(handle, Event).destroyed = rank.here("destroyed here")


@serves("aclrtRecordEvent")
def _record_event(rank: Rank, handle: int, stream: int) -> None:
    event = rank.handles.get(handle, Event)
    event.recorded = rank.enqueue(rank.stream(stream), "an event", lambda: None)


@serves("aclrtSynchronizeEvent")
def _synchronize_event(rank: Rank, handle: int) -> Blocking:
    yield from rank.wait_for([rank.handles.get(handle, Event).recorded])
    return None


@serves("aclrtStreamWaitEvent")
def _wait_event(rank: Rank, stream_handle: int, handle: int) -> None:
    stream, recorded = rank.stream(stream_handle), rank.handles.get(handle, Event).recorded
    if recorded is None:
        rank.warn(Kind.MISUSE, "waits for an event that has not been recorded, which orders nothing here")
        return
    wait = recorded.completion
    places = rank.here(f"{stream.actor.name} waits for the event")

    def steps() -> Steps:
        yield wait(*places)
        assert recorded.finished is not None
        stream.actor.acquire(recorded.finished)

    rank.enqueue(stream, "the wait for an event", steps).follows = recorded


@serves("aclrtEventElapsedTime")
def _elapsed_time(rank: Rank, *handles: int) -> int:
    if any(rank.handles.get(handle, Event).recorded is None for handle in handles):
        raise Rejected("is given an event that has not been recorded")
    current_session().note("`aclrtEventElapsedTime` always gives 1 ms: a CPU model has no device time")
    return 1


@serves("launch")
def _launch(
    rank: Rank, key: str, name: str, blocks: int, handle: int, arguments: bytes, addresses: bytes, types: str
) -> None:
    stream, span = rank.stream(handle), rank.span()
    call = rank.world.build.call(key, name, arguments, addresses, span, types)

    def steps() -> Steps:
        current_session().count_queued(-1)
        yield from run_launch(rank.world.machine, call, blocks, stream.device, stream.actor, span)

    current_session().count_queued(1)
    work = rank.enqueue(stream, f"the launch of `{name}`", steps)
    work.addresses = tuple(address for _, address in call.pointers)


def _checked_device(rank: Rank, device: int) -> int:
    if not 0 <= device < (count := _device_count(rank)):
        raise Rejected(f"is given device {device}, and the devices are 0 to {count - 1}")
    return device
