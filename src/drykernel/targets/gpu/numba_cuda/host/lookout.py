"""Watches the program's own arrays while the device may be using them.

A plain NumPy array announces nothing, so from an asynchronous call until the wait for it the program's
frames are traced. Tracing is slow, so it has a budget, and it yields to a debugger or a coverage tool.
Without it a store still shows as changed contents, but a load is missed.
"""

from __future__ import annotations

import ast
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.session import current_session
from drykernel.core.spans import Span, caller_span, instruction_span, is_user_file, user_frame
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.numba_cuda.host import expressions
from drykernel.targets.gpu.numba_cuda.host.watched import WatchedArray, check_access, needs_check

_CALLS_PER_LINE = 16
_INSTRUCTIONS_PER_CALL = 5_000
_INSTRUCTIONS_PER_SESSION = 100_000


def _user_frames() -> Iterator[FrameType]:
    frame = user_frame()
    while frame is not None:
        yield frame
        frame = frame.f_back and user_frame(frame.f_back)


def _operations(frame: FrameType) -> dict[int, ast.AST]:
    return expressions.operations_in(frame.f_code.co_filename, frame.f_code)


class _Lookout(threading.local):
    def __init__(self) -> None:
        self.active = False
        self.num_traced = 0
        self.limit = 0
        self.visits: Counter[Span | None] = Counter()

    def has_budget_here(self) -> bool:
        """A loop shows its faults in its first rounds, so later ones are not worth tracing."""
        current_session().on_finish(self._finish)
        span = caller_span()
        self.visits[span] += 1
        return self.visits[span] <= _CALLS_PER_LINE and self.num_traced < _INSTRUCTIONS_PER_SESSION

    def start(self) -> None:
        self.limit = self.num_traced + _INSTRUCTIONS_PER_CALL
        if self.active:
            return
        if sys.gettrace() is not None:
            self.give_up()
            return
        self.active = True
        for frame in _user_frames():
            frame.f_trace, frame.f_trace_opcodes = self._on_step, True
        sys.settrace(self._on_call)

    def _stop(self) -> None:
        self.active = False
        if sys.gettrace() == self._on_call:
            sys.settrace(None)
        for frame in _user_frames():
            if frame.f_trace == self._on_step:
                frame.f_trace, frame.f_trace_opcodes = None, False

    def give_up(self) -> None:
        """The program may go on to poll its array unseen, and must not wait for ever."""
        self._stop()
        if current_device().host_memory.is_shared():
            current_device().run_queued()

    def _finish(self) -> None:
        self._stop()
        self.num_traced = 0
        self.visits.clear()

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if not is_user_file(frame.f_code.co_filename) or current_device().queue.running:
            return None
        # From Python 3.12 on, a frame reports its opcodes only if it has a tracer when it asks for them.
        frame.f_trace, frame.f_trace_opcodes = self._on_step, True
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, argument: object) -> Any:
        if event != "opcode":
            return self._on_step if self.active else None
        self.num_traced += 1
        device = current_device()
        if self.num_traced > self.limit or not (device.pageable.transfers or device.host_memory.is_shared()):
            self.give_up()
            return None
        node = _operations(frame).get(frame.f_lasti)
        for array, write in [] if node is None else expressions.accesses(node, frame):
            buffer = device.host_memory.buffer_of(array)
            if needs_check(buffer, write=write):
                check_access(buffer, array, instruction_span(frame.f_code, frame.f_lasti), write=write)
        return self._on_step


_lookout = _Lookout()


def look_after(array: object, *, device_writes: bool) -> None:
    """Watch a host array that queued work uses, unless it watches itself."""
    if isinstance(array, WatchedArray) or not isinstance(array, np.ndarray):
        return
    with current_device():
        if not _lookout.has_budget_here():
            if not _lookout.active:
                _lookout.give_up()
        elif device_writes or _lookout.active or _may_be_stored_to(array):
            _lookout.start()


def _may_be_stored_to(array: NDArray[Any]) -> bool:
    """Whether the calling code stores to the array anywhere. Most uploads are spared the tracing."""
    frame = user_frame()
    if frame is None:
        return False
    return any(
        write and np.may_share_memory(part, array)
        for node in _operations(frame).values()
        for part, write in expressions.accesses(node, frame)
    )
