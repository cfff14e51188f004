"""Where the actors of this process stand when it is told to stop."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import FrameType

from drykernel.core.findings import Location
from drykernel.core.session import Session
from drykernel.core.spans import instruction_span, user_frame

HOST = "host"
HOST_LABEL = "the host is here"


def standing(sessions: Sequence[Session], frame: FrameType | None) -> tuple[Location, ...]:
    """The machines' actors, then the host. `frame` is the one that the signal interrupted."""
    providers = dict.fromkeys(provider for session in sessions for provider in session.standings)
    locations = [at for provider in providers for at in provider()]
    if (greenlet := sys.modules.get("greenlet")) is not None and hasattr(greenlet, "getcurrent"):
        # An interpreted kernel's thread may be running; the host is the root of the greenlets.
        current = greenlet.getcurrent()
        while current.parent is not None:
            current = current.parent
            frame = current.gr_frame
    if frame is not None and (host := user_frame(frame)) is not None:
        locations.append(Location(instruction_span(host.f_code, max(host.f_lasti, 0)), HOST, HOST_LABEL))
    return tuple(locations)
