"""Which shapes a device ufunc accepts, and what it loops over. Names follow `numba.cuda.deviceufunc`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba.np.ufunc.sigparse import parse_signature

Shape = tuple[int, ...]


def broadcast(shapes: Sequence[Shape]) -> Shape:
    common: Shape = ()
    for position, shape in enumerate(shapes):
        try:
            common = np.broadcast_shapes(common, shape)
        except ValueError:
            raise ValueError(f"failed to broadcast argument #{position}: {shape} against {common}") from None
    return common


@dataclass(frozen=True)
class GUFuncSchedule:
    ishapes: list[Shape]
    """The core dimensions of each input."""
    oshapes: list[Shape]
    loopdims: Shape
    pinned: list[bool]
    """Whether an input is the same at every point of the loop."""

    @property
    def loopn(self) -> int:
        return math.prod(self.loopdims)

    @property
    def output_shapes(self) -> list[Shape]:
        return [self.loopdims + shape for shape in self.oshapes]


@dataclass(frozen=True)
class GUFuncEngine:
    """A layout such as `(m,n),(n,p)->(m,p)`."""

    inputs: list[tuple[str, ...]]
    outputs: list[tuple[str, ...]]

    @classmethod
    def from_signature(cls, layout: str) -> GUFuncEngine:
        return cls(*parse_signature(layout))

    @property
    def nin(self) -> int:
        return len(self.inputs)

    @property
    def nout(self) -> int:
        return len(self.outputs)

    def schedule(self, shapes: Sequence[Shape]) -> GUFuncSchedule:
        """Unlike NumPy, a device broadcasts only an input that has no loop dimension, or one of length 1."""
        if len(shapes) != self.nin:
            raise TypeError("invalid number of input argument")
        lengths: dict[str, int] = {}
        outers, cores = [], []
        for number, (shape, symbols) in enumerate(zip(shapes, self.inputs, strict=True), start=1):
            split = len(shape) - len(symbols)
            if split < 0:
                raise ValueError(f"arg #{number}: insufficient inner dimension")
            for axis, symbol in enumerate(symbols, start=split):
                if lengths.setdefault(symbol, shape[axis]) != shape[axis]:
                    raise ValueError(f"arg #{number}: shape[{axis}] mismatch argument")
            outers.append(shape[:split])
            cores.append(shape[split:])
        loop = max(outers, key=lambda outer: (outer not in ((), (1,)), math.prod(outer)))
        for number, outer in enumerate(outers, start=1):
            if outer not in (loop, (), (1,)):
                raise ValueError(f"arg #{number}: outer dimension mismatch")
        results = [tuple(lengths[symbol] for symbol in symbols) for symbols in self.outputs]
        return GUFuncSchedule(cores, results, loop, [outer != loop for outer in outers])
