"""When a plain launch ends, the host has its lists and arrays: for expectations, that is their read-back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.oracle.expectations import ledger
from drykernel.targets.gpu.diagnose.receipts import machine_of
from drykernel.targets.gpu.plain.containers import WatchedList
from drykernel.targets.gpu.plain.slots import Watch


def deliver(watch: Watch) -> None:
    machine = machine_of(watch.memory)
    lists = [each for each in watch.stand_ins() if type(each) is WatchedList]
    originals = {each._name: each._original for each in reversed(lists)}
    for view in watch.views:
        marks: Mapping[str, object] = view.array.dtype.metadata or {}
        if "python_list" not in marks:
            ledger.read_back(view, machine, watch.origin, host=view.array)
        elif not marks["holds_rows"] and (original := originals.get(view.name)) is not None:
            values = _numbers(original)
            if values is None or values.shape != view.array.shape:
                values = np.zeros(view.array.shape, "V8")  # Its writes can be counted all the same.
            ledger.read_back(view, machine, watch.origin, host=original, values=values)


def _numbers(items: Any) -> NDArray[Any] | None:
    """In 8 bytes each, like their tokens. A placeholder `None` becomes NaN."""
    try:
        array = np.array(items)
        return (
            array.astype(np.int64 if array.dtype.kind in "iub" else np.float64)
            if array.dtype.kind in "iubfO"
            else None
        )
    except (TypeError, ValueError, OverflowError):
        return None
