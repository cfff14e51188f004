"""Numba's stream and event objects, over the machine's."""

from __future__ import annotations

import contextlib
import itertools
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from drykernel.targets.gpu import streams as machine
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.numba_cuda.host.settings import refuse, setting

if TYPE_CHECKING:
    import asyncio

_DEFAULT, _LEGACY, _PER_THREAD = 0, 1, 2
_DEFAULT_NAMES = {_DEFAULT: "Default", _LEGACY: "Legacy default", _PER_THREAD: "Per-thread default"}
_handles = itertools.count(0x100, 0x10)
_created: weakref.WeakValueDictionary[int, machine.Stream] = weakref.WeakValueDictionary()


class Stream:
    """A queue of work on the device."""

    def __init__(self, handle: int, external: bool = False) -> None:
        self.handle = handle
        self.external = external
        self._created = _created.get(handle)
        if self._created is None and handle not in _DEFAULT_NAMES:
            raise refuse("a stream that another library created")

    def __int__(self) -> int:
        return self.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __repr__(self) -> str:
        if self.handle in _DEFAULT_NAMES:
            return f"<{_DEFAULT_NAMES[self.handle]} CUDA stream>"
        return f"<{'External ' if self.external else ''}CUDA stream {self.handle}>"

    def synchronize(self) -> None:
        current_device().synchronize(stream_of(self))

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        """Have `callback(stream, status, arg)` called after the work queued so far."""

        def call() -> None:
            try:
                callback(self, 0, arg)
            except Exception as error:
                warnings.warn(f"Exception in stream callback: {error}", stacklevel=1)

        current_device().add_callback(stream_of(self), call)

    def async_done(self) -> asyncio.Future[Stream]:
        """A future that resolves to this stream once the work queued so far has ended."""
        import asyncio

        loop = asyncio.get_running_loop()
        future: asyncio.Future[Stream] = loop.create_future()
        device = current_device()
        marker = machine.Event(timing=False)
        device.record_event(marker, stream_of(self))

        # Polling from the loop orders the host only once the program has yielded to it.
        def poll() -> None:
            if future.done():
                return
            if _has_happened(marker):
                future.set_result(self)
            else:
                loop.call_later(0.01, poll)

        loop.call_soon(poll)
        return future


def stream_of(stream: object) -> machine.Stream:
    """The machine's stream for whatever a program passes as one."""
    if isinstance(stream, Stream):
        if stream._created is not None:
            return stream._created
        handle = stream.handle
    elif stream is None or (isinstance(stream, int) and stream == 0):
        handle = _DEFAULT
    elif hasattr(stream, "__cuda_stream__"):
        return stream_of(Stream(stream.__cuda_stream__()[1]))
    else:
        raise TypeError(f"Expected a Stream object or 0, got {type(stream).__name__}")
    if handle == _PER_THREAD or (handle == _DEFAULT and setting("CUDA_PER_THREAD_DEFAULT_STREAM", 0)):
        return current_device().per_thread_stream
    return current_device().default_stream


def copy_stream_of(stream: object) -> machine.Stream | None:
    """As `stream_of`, but None for 0, which selects the synchronous form of a copy."""
    chosen = stream_of(stream)
    return chosen if stream else None


def _has_happened(event: machine.Event) -> bool:
    return event.record is None or current_device().query([event.record])


class Event:
    """A point in a stream that the host or another stream can wait for."""

    def __init__(self, timing: bool = True) -> None:
        self.handle = next(_handles)
        self._event = machine.Event(bool(timing))

    def record(self, stream: object = 0) -> None:
        current_device().record_event(self._event, stream_of(stream))

    def wait(self, stream: object = 0) -> None:
        current_device().wait_event(self._event, stream_of(stream))

    def query(self) -> bool:
        return _has_happened(self._event)

    def synchronize(self) -> None:
        if self._event.record is not None:
            current_device().wait([self._event.record])

    def elapsed_time(self, evtend: Event) -> float:
        return current_device().elapsed_ms(self._event, evtend._event)


def stream() -> Stream:
    handle = next(_handles)
    created = _created[handle] = current_device().create_stream()
    wrapper = Stream(handle)
    assert wrapper._created is created
    return wrapper


def default_stream() -> Stream:
    return Stream(_DEFAULT)


def legacy_default_stream() -> Stream:
    return Stream(_LEGACY)


def per_thread_default_stream() -> Stream:
    return Stream(_PER_THREAD)


def external_stream(ptr: int) -> Stream:
    if not isinstance(ptr, int):
        raise TypeError("ptr for external stream must be an int")
    return Stream(ptr, external=True)


def event(timing: bool = True) -> Event:
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)


def synchronize() -> None:
    current_device().synchronize()
