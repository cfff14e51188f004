"""One launch of an interpreted kernel."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from drykernel.core.sites import caller_site
from drykernel.targets.gpu.kernel import Geometry
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import cast
from drykernel.targets.gpu.numba_cuda.interpreter.functions import Program
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Raised, Thread, current_thread
from drykernel.targets.gpu.numba_cuda.interpreter.values import Type, normalized

_programs: weakref.WeakKeyDictionary[object, dict[tuple[Type, ...], Program]] = weakref.WeakKeyDictionary()


class InterpretedBody:
    """A `PythonBody`."""

    def __init__(self, program: Program, arguments: tuple[Any, ...], geometry: Geometry) -> None:
        self._program = program
        self._arguments = arguments
        self._geometry = geometry
        self._launch_site = caller_site()
        self._raised: list[Raised] = []

    def __call__(self) -> None:
        current_thread.set(Thread(self._geometry, self._program.callee, self._raised, self._launch_site))
        self._program.kernel.run(*self._arguments)

    def exception_for(self, site: int, code: int) -> Raised:
        return self._raised[code]


def python_body(
    dispatcher: Any, argtypes: Sequence[Type], values: Sequence[Any], geometry: Geometry
) -> InterpretedBody:
    """The kernel must have compiled for `argtypes`. Arrays and records in `values` alias checked memory."""
    # `recompile` replaces the device function, and with it the frozen globals.
    programs, argtypes = _programs.setdefault(dispatcher.device_function, {}), tuple(argtypes)
    if argtypes not in programs:
        programs[argtypes] = Program(dispatcher, argtypes)
    arguments = tuple(cast(normalized(value), kind) for value, kind in zip(values, argtypes, strict=True))
    return InterpretedBody(programs[argtypes], arguments, geometry)
