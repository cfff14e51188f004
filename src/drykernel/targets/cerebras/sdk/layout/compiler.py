"""Compiles a wired layout into the image that `cslc` would make. The image stays in this process."""

from __future__ import annotations

import array
import dataclasses
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drykernel.core.findings import Finding
from drykernel.core.spans import Span
from drykernel.targets.cerebras.arch import ARCHS, NUM_COLORS
from drykernel.targets.cerebras.csl import link, types, values
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.flags import CompileOptions
from drykernel.targets.cerebras.csl.hardware.state import Grid, Layout, MachineUnit
from drykernel.targets.cerebras.csl.layout import compile_tile
from drykernel.targets.cerebras.csl.reuse import Tiles
from drykernel.targets.cerebras.csl.unit import Sources, deep_recursion
from drykernel.targets.cerebras.csl.values import Value
from drykernel.targets.cerebras.image.program import Program
from drykernel.targets.cerebras.image.routes import ColorConfig
from drykernel.targets.cerebras.image.wafer import WaferImage
from drykernel.targets.cerebras.sdk.layout.nets import Net
from drykernel.targets.cerebras.sdk.layout.regions import CodeRegion
from drykernel.targets.cerebras.sdk.layout.wiring import Tile, Wiring
from drykernel.targets.cerebras.stored import StoredProgram

_NOWHERE = Span("", 0)
_INTEGER_TYPE = re.compile(r"[iu]\d+|comptime_int")
_HOST_BUFFER_COLUMNS = 1 << 16
"""So many that a stream never waits for the host, which makes streams independent of each other."""


def _params(tile: Tile, sources: Sources) -> Value:
    """A color fills a `color` param in the 1.x dialect, and an integer one in 2.x."""
    try:
        declarations = sources.file(tile.path).declarations
    except CompileError as error:
        raise error.at(tile.span or _NOWHERE) from None
    given = {}
    for name, value in tile.params.items():
        if isinstance(value, Net):
            declared = getattr(getattr(declarations.get(name), "type", None), "name", "")
            of = types.COMPTIME_INT if _INTEGER_TYPE.fullmatch(declared) else types.COLOR
            given[name] = Value(of, value.number)
        else:
            given[name] = values.integer(value)
    return values.struct(given)


def _route_table(wiring: Wiring) -> tuple[list[ColorConfig], NDArray[np.int32]]:
    numbers: dict[ColorConfig, int] = {}
    table = np.full((wiring.height, wiring.width, NUM_COLORS), -1, np.int32)
    for net in wiring.nets.all():
        for (x, y), config in net.configs.items():
            table[y, x, net.number] = numbers.setdefault(config, len(numbers))
    return list(numbers), table


def _store_symbols(region: CodeRegion, programs: list[Program], program_of: NDArray[np.int32]) -> None:
    """PEs that start with other data get a copy of their program."""
    copies: dict[tuple[int, bytes], int] = {}
    left, top = region.origin
    for x, y in region.cells(region.whole):
        number = int(program_of[y, x])
        data = bytearray(programs[number].data)
        for name, (blocks, span) in region.symbols.items():
            block = blocks[y - top, x - left].tobytes()
            symbol = next((each for each in programs[number].symbols if each.name == name), None)
            if symbol is None:
                raise CompileError(f"PE ({x},{y}) of region `{region.name}` has no variable `{name}`", span)
            if len(block) > symbol.size_bytes:
                message = f"each PE is given {len(block):,} bytes for `{name}`, a `{symbol.type_name}`"
                raise CompileError(f"{message} of {symbol.size_bytes:,}", span)
            data[symbol.address : symbol.address + len(block)] = block
        program_of[y, x] = copies.setdefault((number, bytes(data)), len(programs))
        if program_of[y, x] == len(programs):
            programs.append(dataclasses.replace(programs[number], data=data))


def compile_layout(
    wiring: Wiring, regions: Sequence[CodeRegion], options: CompileOptions, sources: Sources
) -> tuple[StoredProgram, list[Finding]]:
    """The program, and warnings for the report. Raises CompileError, or NotModelledError."""
    width, height = size = wiring.width, wiring.height
    tiles = Tiles(width * height)
    grid = Grid(width, height, _NOWHERE, size, (0, 0), tiles, [], array.array("i"))
    layout = Layout(options, values.struct({}), grid)

    def build(path: str, params: dict[str, Value], pe: int, span: Span) -> Program:
        try:
            return compile_tile(MachineUnit(sources, layout, path, is_tile=True), params, grid.name(pe))
        except CompileError as error:
            tile = wiring.tiles[pe % width, pe // width]
            raise error.note(f"in the code of {tile.owner}, at {grid.name(pe)}", tile.span) from None

    with deep_recursion():
        for (x, y), tile in wiring.tiles.items():
            tiles.assign(y * width + x, tile.path, _params(tile, sources), tile.span or _NOWHERE)
        programs, program_of, slots = tiles.compile(build)
    program_of = program_of.reshape(height, width)
    if (only_routes := program_of < 0).any():
        program_of[only_routes] = len(programs)
        programs.append(Program(""))
    for region in regions:
        if region.symbols:
            _store_symbols(region, programs, program_of)
    configs, config_of = _route_table(wiring)
    image = WaferImage(
        arch=ARCHS[options.arch],
        programs=programs,
        program_of=program_of,
        configs=configs,
        config_of=config_of,
        slots=None if slots is None else slots.reshape(height, width, -1),
        memcpy=False,
        streams_in=tuple({end.color for end in wiring.host_ends if end.is_input}),
        streams_out=tuple({end.color for end in wiring.host_ends if not end.is_input}),
        buffer_columns=(_HOST_BUFFER_COLUMNS, _HOST_BUFFER_COLUMNS),
        stream_names=tuple((end.cell[1] * width + end.cell[0], end.name) for end in wiring.host_ends),
    )
    link.check_routes(image)
    return StoredProgram(image, {}, size, (0, 0)), layout.findings
