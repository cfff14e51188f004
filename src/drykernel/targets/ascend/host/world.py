"""All the ranks of a run, on one machine, from their start to the run's exit status."""

from __future__ import annotations

from collections.abc import Sequence

from drykernel import cxx
from drykernel.core.errors import ProgramFailedError
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.scheduler import Steps
from drykernel.core.session import current_session
from drykernel.core.spans import Span
from drykernel.targets.ascend.host.guard import Guard
from drykernel.targets.ascend.host.meetings import Meeting
from drykernel.targets.ascend.host.rank import Rank
from drykernel.targets.ascend.host.streams import Work
from drykernel.targets.ascend.machine import Allocation, Machine
from drykernel.targets.ascend.toolchain.passes import Build


class World:
    def __init__(self, machine: Machine, build: Build, program: cxx.Program, size: int) -> None:
        self.machine, self.build, self.size = machine, build, size
        self.guard = Guard()
        self.num_root_infos = 0
        self._meetings: dict[object, Meeting] = {}
        self.ranks = [Rank(self, number, program) for number in range(size)]

    def meeting(self, key: object, call: str, size: int) -> Meeting:
        if key not in self._meetings:
            self._meetings[key] = Meeting(call, size, self.machine.scheduler)
        return self._meetings[key]

    def adjourn(self, meeting: Meeting) -> None:
        self._meetings = {key: each for key, each in self._meetings.items() if each is not meeting}

    def allocate(
        self, size_bytes: int, device: int, span: Span | None, *, window: bool = False, name: str = ""
    ) -> Allocation:
        allocation = self.machine.gm.allocate(size_bytes, device, span, window=window, name=name)
        self.guard.forbid(allocation.region.storage, span)
        return allocation

    def free(self, allocation: Allocation, span: Span | None, after: Sequence[Work]) -> None:
        """Work that is queued already runs first, so that its own faults are found."""

        def steps() -> Steps:
            for work in after:
                yield work.completion()
            self.guard.forget(allocation.address)
            self.machine.gm.free(allocation, span)

        if all(work.is_finished for work in after):
            list(steps())
        else:
            self.machine.scheduler.spawn("a free", steps())

    def run(self) -> int:
        """The exit status: that of the first rank that has one."""
        current_session().on_interrupt(self._standing)
        try:
            self._run_to_the_end()
        finally:
            for rank in self.ranks:
                rank.process.close()
            self.machine.report_faults()
        self._report_unawaited_work()
        self.machine.finish()
        return next((rank.status for rank in self.ranks if rank.status), 0)

    def _is_over(self) -> bool:
        return all(rank.task.done for rank in self.ranks) and all(
            stream.last is None or stream.last.is_finished for rank in self.ranks for stream in rank.streams
        )

    def _run_to_the_end(self) -> None:
        # The first test alone is made at nearly every step, so it is the cheap one.
        last = self.ranks[-1].task

        def is_over() -> bool:
            return last.done and self._is_over()

        if self.machine.scheduler.run_until(is_over):
            return
        for rank in self.ranks:
            if rank.status and not rank.mpi_ended and (waiting := self._standing()):
                raise ProgramFailedError(
                    f"rank {rank.number} exited with status {rank.status}, and {waiting[0].actor} waits here",
                    waiting[0].span,
                )
            if rank.meeting_wait is not None:
                rank.task.wait = rank.meeting_wait()
        self.machine.run_until(is_over)

    def _standing(self) -> list[Location]:
        live = (rank for rank in self.ranks if not rank.fiber.is_over)
        return [place for rank in live for place in rank.here(f"{rank.name} is here")]

    def _report_unawaited_work(self) -> None:
        session = current_session()
        for rank in self.ranks:
            work = next(iter(rank.unknown_work()), None)
            if work is not None and work.job.span and not rank.status and not session.has_errors:
                message = f"the program ends without waiting for {work.job.description}"
                places = (Location(work.job.span, rank.name, f"queued by {rank.name}"),)
                advice = "call `aclrtSynchronizeStream` before the end"
                session.report(Finding(Kind.LEFTOVER, Severity.WARNING, message, places, help=advice))
