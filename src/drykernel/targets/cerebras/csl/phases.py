"""What the compiler is evaluating, which decides the builtins that may be called."""

from enum import Enum, auto


class Phase(Enum):
    GLOBALS = auto()
    COMPTIME = auto()
    """A top-level `comptime` block."""
    LAYOUT = auto()
    CODE = auto()
    """The body of a function that runs on a PE."""
