"""Runs a Python body's threads on greenlets, in the order that the native grid chooses."""

from __future__ import annotations

import contextlib
from typing import Any

import greenlet

from drykernel import _native
from drykernel.targets.gpu.kernel import PythonBody


class GreenletThreads:
    def __init__(self, body: PythonBody) -> None:
        self._body = body
        self._threads: dict[int, Any] = {}
        self._stopped = False

    def native_body(self) -> _native.gpu.Body:
        return _native.gpu.Body.interpreted(self._resume, self._pause, self._stop)

    def close(self) -> None:
        """Unwind the threads that still wait."""
        while self._threads:
            _, thread = self._threads.popitem()
            thread.parent = greenlet.getcurrent()
            with contextlib.suppress(Exception):
                thread.throw()

    def _resume(self, handle: int) -> bool:
        thread = self._threads.pop(handle, None) or greenlet.greenlet(self._body)
        thread.parent = greenlet.getcurrent()
        self._stopped = False
        thread.switch()
        if not thread.dead:
            self._threads[handle] = thread
        return thread.dead and not self._stopped

    @staticmethod
    def _pause() -> None:
        greenlet.getcurrent().parent.switch()

    def _stop(self) -> None:
        self._stopped = True
        raise greenlet.GreenletExit
