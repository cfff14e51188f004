"""A kernel with its arguments, as a launch runs it on each core."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from drykernel import cxx
from drykernel.core.actors import Actor
from drykernel.core.memory import address_of


class KernelKind(StrEnum):
    VECTOR = "vector"
    CUBE = "cube"
    MIXED = "mixed"


@dataclass(frozen=True)
class Entry:
    """Where a device pass has the function that calls a kernel with packed arguments."""

    binary: cxx.Binary
    offset: int


@dataclass(frozen=True, eq=False)
class KernelCall:
    name: str
    kind: KernelKind
    vector: Entry | None
    cube: Entry | None
    arguments: NDArray[np.uint8]
    """A copy, made at the launch."""
    pointers: tuple[tuple[str, int], ...]
    """The name and the address of each parameter that is a pointer and not null."""
    elements: tuple[tuple[str, str], ...] = ()
    """The name and the number format of each parameter that points to numbers."""

    def binary(self, on_cube: bool) -> cxx.Binary:
        """The pass that this sort of core runs."""
        entry = self.cube if on_cube else self.vector
        assert entry is not None
        return entry.binary

    def fiber(self, library: cxx.Library, actor: Actor | None) -> cxx.Fiber:
        """For one core. `library` is a loaded copy of that core's `binary`."""
        entry = next(each for each in (self.vector, self.cube) if each and each.binary is library.binary)
        words = library.native.base + entry.offset, address_of(self.arguments)
        return cxx.Fiber(library, "drykernel_enter_kernel", words, actor=actor)
