"""What a kernel leaves behind: flags that are still set, and transfers that nothing waited for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drykernel.core.findings import Kind
from drykernel.core.wording import counted

if TYPE_CHECKING:
    from drykernel.targets.ascend.machine.launch import Launch


def report(launch: Launch) -> None:
    for core in launch.cores:
        for tokens in core.flags.values():
            if tokens.pending:
                core.warn(
                    Kind.LEFTOVER,
                    f"{tokens.name} is still set when the kernel ends",
                    f"set here, and never awaited by {core.name}",
                    site=tokens.pending[0][1],
                    notes=["the next kernel on this core may take it for one of its own"],
                    help="wait for it before the kernel returns, as after a loop's last pass",
                )
    for meeting in launch.meetings.values():
        for core, arrivals in meeting.arrivals.items():
            if arrivals:
                core.warn(
                    Kind.LEFTOVER,
                    f"{meeting.counters[0].name} is signalled by {core.name}, "
                    f"but not by {meeting.missing[0].name}",
                    site=arrivals[0][1],
                    help="the counter goes up only when every sender has signalled",
                )
                break
    for session in launch.sessions:
        if unfinished := session.transfers[session.num_completed :]:
            session.engine.core.warn(
                Kind.LEFTOVER,
                f"the kernel ends with {counted(len(unfinished), 'asynchronous transfer')} never waited for",
                site=unfinished[0][1],
                help="call `Wait` on the last event, which completes the earlier ones too",
            )
