import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def programs():
    return PROGRAMS


@pytest.fixture
def marked_lines():
    """The lines of a program whose `// marks:` comment names the case."""

    def find(name, case):
        lines = enumerate((PROGRAMS / name).read_text().splitlines(), 1)
        return {number for number, line in lines if re.search(rf"// marks:.*\b{case}\b", line)}

    return find
