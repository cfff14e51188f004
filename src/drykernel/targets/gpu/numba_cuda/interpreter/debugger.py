"""`breakpoint()` in a kernel."""

from __future__ import annotations

import os
import sys
from types import FrameType

from drykernel.core.spans import is_user_file


def wants_default_debugger() -> bool:
    """Whether nothing, such as an IDE, pytest or PYTHONBREAKPOINT, has chosen another."""
    pdb = sys.modules.get("pdb")
    is_patched = pdb is not None and getattr(pdb.set_trace, "__module__", None) != "pdb"
    is_chosen = sys.breakpointhook is not sys.__breakpointhook__ or bool(os.environ.get("PYTHONBREAKPOINT"))
    return not (is_patched or is_chosen)


def start_debugger() -> None:
    """Start pdb in the caller's frame. `step` goes from one line of the user's to the next, past ours."""
    import pdb

    class KernelDebugger(pdb.Pdb):
        def stop_here(self, frame: FrameType) -> bool:
            return is_user_file(frame.f_code.co_filename) and super().stop_here(frame)

    KernelDebugger().set_trace(sys._getframe(1))
