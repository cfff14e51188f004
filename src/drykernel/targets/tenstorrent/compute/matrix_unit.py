"""The math thread's calls on the matrix unit: they take operands from Src and leave results in Dst."""

from __future__ import annotations

import numpy as np

from drykernel.core.findings import Kind, Severity
from drykernel.targets.tenstorrent.compute import fpu, tiles
from drykernel.targets.tenstorrent.compute.dst import check_index, held_section
from drykernel.targets.tenstorrent.compute.engine import (
    SRC_DEPTH,
    Engine,
    Operands,
    Programmed,
    Section,
    report_missing_init,
)
from drykernel.targets.tenstorrent.compute.operations import OPERATIONS, Operation
from drykernel.targets.tenstorrent.compute.tiles import ZEROS, Tile
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Stall


def _init(math: Processor, name: str, adds_to_dst: int) -> None:
    math.state.math_program = Programmed(OPERATIONS[name], adds_to_dst, math.site())


def _take(math: Processor, operation: Operation, first: int, second: int) -> tuple[Operands, Section] | Stall:
    """The next operands, which must be `first` and `second` tiles, and the section for the result."""
    engine: Engine = math.state
    if not engine.operands:
        return engine.operands_missing
    section = held_section(math, "written")
    if isinstance(section, Stall):
        return section
    operands = engine.operands.popleft()
    if engine.consumed.waiters and len(engine.operands) < SRC_DEPTH // 2:
        math.notify(engine.consumed)
    math.native.acquire(operands.knowledge, 0)
    if len(operands.first) != first or len(operands.second) != second:
        math.fail(
            Kind.MISUSE,
            f"`{operation.call}` gets operands that were unpacked for another call",
            f"called by {math.name}",
            notes=["the unpack and math threads must make the same calls in the same order"],
        )
    last = engine.math_program.operation
    if last is not operation and not operands.reported:
        _judge_init(math, operation, engine.math_program)
    engine.dst_mantissa_bits = operands.precision.dst_mantissa_bits
    return operands, section


def _judge_init(math: Processor, operation: Operation, last: Programmed) -> None:
    if last.operation is None or last.operation.math_program != operation.math_program:
        report_missing_init(math, operation, last)
    elif operation.math_program == "reduce":
        math.report(
            Kind.MISUSE,
            Severity.WARNING,
            f"a {operation.axis} {operation.function} follows the init of "
            f"a {last.operation.axis} {last.operation.function}",
            f"called by {math.name}",
            also=[math.at("the last init", last.site)],
            help="give `reduce_init` and `reduce_tile` the same template arguments",
        )


def _load(math: Processor, name: str, index: int) -> Stall | None:
    taken = _take(math, OPERATIONS[name], 1, 0)
    if isinstance(taken, Stall):
        return taken
    operands, section = taken
    check_index(math, index)
    section.tiles[index] = operands.first[0]
    return None


def _elementwise(math: Processor, name: str, index: int) -> Stall | None:
    operation = OPERATIONS[name]
    taken = _take(math, operation, 1, int(operation.reused is None))
    if isinstance(taken, Stall):
        return taken
    operands, section = taken
    check_index(math, index)
    pair, onto = operands.first + operands.second, section.tiles[index]
    if operation.reused is not None:
        reused = onto or ZEROS
        if not operands.precision.integers:
            reused = Tile(tiles.cut(reused.values, tiles.TF32), reused.undefined)
        pair.insert(operation.reused, reused)
        onto = None
    elif operation.function != "mul" and not math.state.math_program.flag:
        onto = None
    with np.errstate(all="ignore"):
        section.tiles[index] = fpu.elementwise(operation.function, pair[0], pair[1], onto, operands.precision)
    return None


def _matmul(math: Processor, index: int, columns: int, rows: int) -> Stall | None:
    taken = _take(math, OPERATIONS["matmul"], rows, columns)
    if isinstance(taken, Stall):
        return taken
    operands, section = taken
    check_index(math, index + max(rows * columns - 1, 0))
    registers = section.tiles
    with np.errstate(all="ignore"):
        for left in operands.first:
            for right in operands.second:
                registers[index] = fpu.matmul(left, right, registers[index], operands.precision)
                index += 1
    return None


def _reduce(math: Processor, name: str, index: int) -> Stall | None:
    operation = OPERATIONS[name]
    taken = _take(math, operation, 1, 1)
    if isinstance(taken, Stall):
        return taken
    operands, section = taken
    check_index(math, index)
    data, scaler, onto = operands.first[0], operands.second[0], section.tiles[index]
    with np.errstate(all="ignore"):
        result = fpu.reduce(operation.function, operation.axis, data, scaler, onto, operands.precision)
    section.tiles[index], section.holds_reduction = result, True
    return None


HANDLERS: dict[str, Handler] = {
    "math_init": _init,
    "math_load": _load,
    "math_elementwise": _elementwise,
    "math_matmul": _matmul,
    "math_reduce": _reduce,
}
