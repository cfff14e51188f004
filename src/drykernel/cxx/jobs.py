"""Runs compilers side by side. It starts no thread, so the user's program still has the process to itself."""

from __future__ import annotations

import contextlib
import os
import selectors
import subprocess
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass

from drykernel.cxx.compiler import environment


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str


class Job:
    """A command, started at once."""

    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment(),
        )
        assert self._process.stdout is not None
        self.pipe = self._process.stdout
        self.outcome: Outcome | None = None
        self._output = bytearray()

    def read(self) -> None:
        """Take what it has written. Blocks if that is nothing yet."""
        if chunk := os.read(self.pipe.fileno(), 1 << 16):
            self._output += chunk
        else:
            self.pipe.close()
            self.outcome = Outcome(self._process.wait(), os.fsdecode(bytes(self._output)))

    def wait(self) -> Outcome:
        while self.outcome is None:
            self.read()
        return self.outcome

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def cancel(self) -> None:
        self._process.terminate()
        self._process.wait()
        self.pipe.close()


Steps = Generator[Sequence[str], Outcome, None]
"""Yields commands, one after another, and is sent each one's outcome."""


def run_side_by_side(tasks: Iterable[Steps]) -> None:
    waiting = deque(tasks)
    width = len(os.sched_getaffinity(0))
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as cleanup:

        def advance(task: Steps, outcome: Outcome | None) -> None:
            with contextlib.suppress(StopIteration):
                job = Job(next(task) if outcome is None else task.send(outcome))
                cleanup.callback(job.cancel)
                selector.register(job.pipe.fileno(), selectors.EVENT_READ, (job, task))

        while waiting or selector.get_map():
            if waiting and len(selector.get_map()) < width:
                cleanup.callback(waiting[0].close)
                advance(waiting.popleft(), None)
                continue
            for key, _ in selector.select():
                job, task = key.data
                job.read()
                if job.outcome is not None:
                    selector.unregister(key.fd)
                    advance(task, job.outcome)
