"""A whole compiled layout. What differs from PE to PE is in tables, indexed [y, x]."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drykernel.targets.cerebras.arch import Arch
from drykernel.targets.cerebras.image.program import Program
from drykernel.targets.cerebras.image.routes import ColorConfig


@dataclass(frozen=True, eq=False)
class WaferImage:
    arch: Arch
    programs: list[Program]
    program_of: NDArray[np.int32]
    """[height, width]: an index into `programs`."""
    configs: list[ColorConfig]
    config_of: NDArray[np.int32]
    """[height, width, NUM_COLORS]: an index into `configs`, or -1. A program's own `routes` fill the gaps."""
    slots: NDArray[np.int64] | None = None
    """[height, width, any]: the constants that Op.SLOT reads."""
    memcpy: bool = True
    streams_in: tuple[int, ...] = ()
    """The colors on which the host streams to PEs. They need no route."""
    streams_out: tuple[int, ...] = ()
    """The colors on which PEs stream to the host."""
    buffer_columns: tuple[int, int] = (0, 0)
    """Columns of memcpy's buffers, west and east, which lengthen the streams' paths."""
    stream_names: tuple[tuple[int, str], ...] = ()
    """For `SdkLayout`: the number of each I/O PE, row by row, with the name of its stream."""

    @property
    def width(self) -> int:
        return int(self.program_of.shape[1])

    @property
    def height(self) -> int:
        return int(self.program_of.shape[0])

    def program_at(self, x: int, y: int) -> Program:
        return self.programs[int(self.program_of[y, x])]

    def config_at(self, x: int, y: int, color: int) -> ColorConfig | None:
        number = int(self.config_of[y, x, color])
        return self.configs[number] if number >= 0 else self.program_at(x, y).routes.get(color)
