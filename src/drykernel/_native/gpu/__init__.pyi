"""GPU threads. `native/gpu/abi.hpp` documents the hooks and gives the enums' values."""

from . import thread as thread

def symbols() -> dict[str, int]:
    """The address of `dk_thread` and of every hook, by name."""
