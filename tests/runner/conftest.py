"""Programs that report by hand, so that the runner is tested apart from any machine."""

import pytest

FAKE = """
import sys
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import LaunchSummary, current_session
from drykernel.core.spans import Span


def launch(shape="1 block of 1 thread"):
    current_session().count(launches=1, accesses=2)
    current_session().summarize(LaunchSummary("kernel", shape))


def fault(message="a race", severity="error", revise=False):
    caller = sys._getframe(1)
    at = Location(Span(caller.f_code.co_filename, caller.f_lineno))
    current_session().report(Finding(Kind.RACE, Severity(severity), message, (at,)), revise=revise)
"""


@pytest.fixture
def command(command):
    command.write("fake.py", FAKE)
    return command
