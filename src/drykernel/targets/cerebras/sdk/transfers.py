"""Turns a call of `memcpy_h2d` or `memcpy_d2h` into a command for the machine, or rejects it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Kind, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import caller_span
from drykernel.targets.cerebras.machine.commands import CopyIn, CopyOut, Rectangle, StreamIn, StreamOut
from drykernel.targets.cerebras.sdk import arguments
from drykernel.targets.cerebras.sdk.enums import MemcpyDataType, MemcpyOrder
from drykernel.targets.cerebras.sdk.faults import flag, refuse, reject
from drykernel.targets.cerebras.sdk.host_arrays import words_of
from drykernel.targets.cerebras.stored import ExportedName, StoredProgram

_DEFAULTS = {
    "streaming": False,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "order": MemcpyOrder.ROW_MAJOR,
    "nonblock": False,
}
_STRIDE_NOTE = "`memcpy_h2d_stride` takes its array as [column][row][item], as the SDK's reference has it"
_LOW_HALF = np.uint32(0xFFFF)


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

    def write_from(
        self, array: NDArray[Any], *, one_row: bool = False, one_column: bool = False
    ) -> list[CopyIn | StreamIn]:
        """If the array holds only one row or one column of PEs, the others get the same."""
        height, width, per_pe = self.shape
        words = self._words(array, (1 if one_row else height, 1 if one_column else width, per_pe))
        return [self._write(self.area, np.broadcast_to(words, self.shape))]

    def write_strided(self, array: NDArray[Any], row_stride: int, col_stride: int) -> list[CopyIn | StreamIn]:
        """To every `row_stride`-th PE of a row and every `col_stride`-th of a column."""
        if min(arguments.whole_number(self.call, "stride", each) for each in (row_stride, col_stride)) < 1:
            raise reject(Kind.INVALID_LAUNCH, f"the strides of `{self.call}` must be positive")
        if self.symbol is None:
            raise refuse(f"`{self.call}` with `streaming=True`")
        left, top, width, height = self.area
        columns, rows = range(left, left + width, row_stride), range(top, top + height, col_stride)
        words = self._words(array, (len(columns), len(rows), self.shape[2]))
        if len(columns) > 1 and len(rows) > 1:
            current_session().note(_STRIDE_NOTE)
        return [
            self._write(Rectangle(x, y, 1, 1), words[i, j].reshape(1, 1, -1))
            for i, x in enumerate(columns)
            for j, y in enumerate(rows)
        ]

    def _words(self, array: NDArray[Any], shape: tuple[int, int, int]) -> NDArray[np.uint32]:
        arguments.check_host_array(self.call, array, shape, filled=False)
        words = arguments.by_pe(words_of(array), shape, self.order)
        if self.symbol is not None and self.item_bytes == 2:
            self._check_halves(array)
            words &= _LOW_HALF
        return words

    def _write(self, area: Rectangle, words: NDArray[np.uint32]) -> CopyIn | StreamIn:
        words = np.ascontiguousarray(words)
        if self.symbol is None:
            return StreamIn(area, words, self.number, call=self.call, span=caller_span())
        return CopyIn(area, words, self.symbol.name, self.item_bytes, call=self.call, span=caller_span())

    def read_into(self, array: NDArray[Any]) -> CopyOut | StreamOut:
        arguments.check_host_array(self.call, array, self.shape, filled=True)
        words = np.zeros(self.shape, np.uint32)
        if self.symbol is None:
            return StreamOut(self.area, words, self.number, call=self.call, span=caller_span())
        return CopyOut(
            self.area, words, self.symbol.name, self.item_bytes, call=self.call, span=caller_span()
        )

    def received(self, command: CopyOut | StreamOut) -> NDArray[np.uint32]:
        """The words of a finished read, as the host's array gets them. A stream keeps whole wavelets."""
        return arguments.in_host_order(command.words, self.order)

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
