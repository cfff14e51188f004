"""The program's own name for an array, for reports that no kernel parameter supplies one to."""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType, FrameType
from typing import Any

from numpy.typing import NDArray

from drykernel.core.memory import Region
from drykernel.core.spans import is_user_file, user_frame

_STORES = ("STORE_NAME", "STORE_FAST", "STORE_GLOBAL", "STORE_DEREF")


@functools.lru_cache(maxsize=256)
def _assignments(code: CodeType) -> dict[int, str]:
    """The variable that takes the result of each call, by bytecode offset."""
    return {
        offset: store.argval
        for call, store in itertools.pairwise(dis.get_instructions(code))
        if call.opname.startswith("CALL") and store.opname in _STORES
        # During a call the frame may point at any of the instruction's cache entries.
        for offset in range(call.offset, store.offset, 2)
    }


def name_after_assignment(region: Region, array: NDArray[Any], caller: FrameType) -> None:
    """Name a new array as `caller` is about to, or else by its allocation number."""
    is_user = is_user_file(caller.f_code.co_filename)
    name = _assignments(caller.f_code).get(caller.f_lasti) if is_user else None
    region.known_as[name or region.name] = array


def name_after_variable(region: Region, array: NDArray[Any]) -> None:
    """Name an existing array by a variable of the calling code that holds it."""
    frame = user_frame()
    variables = {} if frame is None else frame.f_locals
    region.known_as[next((name for name, value in variables.items() if value is array), region.name)] = array
