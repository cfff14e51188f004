"""Turns a call of `memcpy_h2d` or `memcpy_d2h` into a command for the machine, or rejects it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Kind, Severity
from drykernel.core.spans import caller_span
from drykernel.targets.cerebras.machine.commands import CopyIn, CopyOut, StreamIn, StreamOut
from drykernel.targets.cerebras.sdk import arguments
from drykernel.targets.cerebras.sdk.enums import MemcpyDataType, MemcpyOrder
from drykernel.targets.cerebras.sdk.faults import flag, reject
from drykernel.targets.cerebras.sdk.host_arrays import words_of
from drykernel.targets.cerebras.stored import ExportedName, StoredProgram

_DEFAULTS = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
_LOW_HALF = np.uint32(0xFFFF)


class Spread(NamedTuple):
    """How many rows and columns of PEs share one PE's worth of the host's items."""

    rows: int
    columns: int


class Copy:
    """The checked arguments of one call. `target` is a symbol's id or, when streaming, a color."""

    def __init__(
        self,
        call: str,
        program: StoredProgram,
        target: Any,
        area: tuple[int, int, int, int],
        per_pe: int,
        options: dict[str, Any],
        *,
        reads: bool,
    ) -> None:
        for name in options.keys() - _DEFAULTS.keys():
            raise TypeError(f"{call}() got an unexpected keyword argument {name!r}")
        given: dict[str, Any] = {
            name: arguments.option(call, name, options.get(name), default)
            for name, default in _DEFAULTS.items()
        }
        self.call = call
        self.order: MemcpyOrder = given["order"]
        self.nonblock: bool = given["nonblock"]
        self.item_bytes = 2 if given["data_type"] is MemcpyDataType.MEMCPY_16BIT else 4
        self.area = arguments.checked_area(call, program.image, *area)
        self.shape = (self.area.height, self.area.width, arguments.whole_number(call, "elem_per_pe", per_pe))
        if target is None:
            note, _ = arguments.known_names("symbol", "", _symbols(program))
            advice = "`get_id` gives None for a name that the layout does not export"
            raise reject(Kind.MISUSE, f"`{call}` is given None for the symbol", note, help=advice)
        self.number = arguments.whole_number(call, "src" if reads else "dest", target)
        self.symbol = None if given["streaming"] else self._checked_symbol(program)
        if self.symbol is None:
            self._check_color(program.image.streams_out if reads else program.image.streams_in, reads)

    @property
    def subject(self) -> str:
        return f"color {self.number}" if self.symbol is None else f"`{self.symbol.name}`"

    def write_from(self, array: NDArray[Any], spread: Spread) -> CopyIn | StreamIn:
        rows, columns = (arguments.whole_number(self.call, "stride", stride) for stride in spread)
        if rows < 1 or columns < 1:
            raise reject(Kind.INVALID_LAUNCH, f"the strides of `{self.call}` must be positive")
        height, width, per_pe = self.shape
        shape = (-(-height // rows), -(-width // columns), per_pe)
        arguments.check_host_array(self.call, array, shape, filled=False)
        words = arguments.by_pe(words_of(array), shape, self.order)
        if shape != self.shape:
            words = words[np.arange(height)[:, None] // rows, np.arange(width) // columns]
        words = np.ascontiguousarray(words)
        if self.symbol is None:
            return StreamIn(self.area, words, self.number, call=self.call, span=caller_span())
        if self.item_bytes == 2:
            self._check_halves(array)
            words &= _LOW_HALF
        return CopyIn(self.area, words, self.symbol.name, self.item_bytes, call=self.call, span=caller_span())

    def read_into(self, array: NDArray[Any]) -> CopyOut | StreamOut:
        arguments.check_host_array(self.call, array, self.shape, filled=True)
        words = np.zeros(self.shape, np.uint32)
        if self.symbol is None:
            return StreamOut(self.area, words, self.number, call=self.call, span=caller_span())
        return CopyOut(
            self.area, words, self.symbol.name, self.item_bytes, call=self.call, span=caller_span()
        )

    def received(self, command: CopyOut | StreamOut) -> NDArray[np.uint32]:
        """The words of a finished read, as the host's array gets them."""
        words = arguments.in_host_order(command.words, self.order)
        return words & _LOW_HALF if self.item_bytes == 2 else words

    def _checked_symbol(self, program: StoredProgram) -> ExportedName:
        symbols = _symbols(program)
        symbol = next((each for each in symbols.values() if each.id == self.number), None)
        if symbol is None:
            note, _ = arguments.known_names("symbol", "", symbols)
            message = f"`{self.call}` is given {self.number}, which is not the id of an exported variable"
            raise reject(
                Kind.MISUSE, message, note, help="take the id from `get_id`, or pass `streaming=True`"
            )
        if self.item_bytes == 2 and symbol.element is not None and symbol.element.size_bytes > 2:
            flag(
                Kind.LAYOUT_MISMATCH,
                Severity.ERROR,
                f"a 16-bit copy of `{symbol.name}`, which is a `{symbol.type_name}`",
                "each item of the host's array stands for only a part of an element",
                help="pass `data_type=MemcpyDataType.MEMCPY_32BIT`",
            )
        return symbol

    def _check_color(self, colors: tuple[int, ...], reads: bool) -> None:
        if self.number not in colors:
            way, parameter = ("to", "MEMCPYD2H_DATA_n_ID") if reads else ("from", "MEMCPYH2D_DATA_n_ID")
            note = f"those are: {', '.join(map(str, colors))}" if colors else "the program has none"
            raise reject(
                Kind.MISUSE,
                f"`{self.call}` streams on color {self.number}, which carries no stream {way} the host",
                note,
                help=f"with `streaming=True`, pass a color that `cslc` was given as `{parameter}`",
            )

    def _check_halves(self, array: NDArray[Any]) -> None:
        if array.dtype.kind == "f" and array.any():
            flag(
                Kind.LAYOUT_MISMATCH,
                Severity.WARNING,
                f"a 16-bit copy takes the low bits of each {array.dtype}, and does not round it",
                help="convert the array to float16, then widen it with `sdk_utils.input_array_to_u32`",
            )


def _symbols(program: StoredProgram) -> dict[str, ExportedName]:
    return {name: each for name, each in program.exports.items() if each.parameters is None}
