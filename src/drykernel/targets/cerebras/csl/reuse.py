"""Compiles as few programs as will serve all PEs.

PEs are grouped by their file and by their parameters with the integers left out. In a group, the integers
that differ become derived values (see `derived`), and one compilation serves every PE that meets its guards.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl import types, values
from drykernel.targets.cerebras.csl.arithmetic import RULES, wrap
from drykernel.targets.cerebras.csl.derived import FLOAT_DTYPES, MAX_TERM_BITS, Derived, Term, Trace
from drykernel.targets.cerebras.csl.values import Value

Result = TypeVar("Result")
Build = Callable[[str, dict[str, Value], int, Span], Result]

_LARGEST = 1 << MAX_TERM_BITS
_CHUNK_ROWS = 1 << 15
_MAX_REMEMBERED = 1 << 14
_MAX_VARYING_ELEMENTS = 64


class _Group:
    """`numbers` has a row for each PE: the integers of its parameters, in order."""

    def __init__(self, path: str, params: Value, span: Span) -> None:
        self.path = path
        self.params = params
        self.span = span
        self.pes = array("q")
        self.numbers = array("q")


def _is_number(value: Value) -> bool:
    return type(value.type) is types.IntType and -_LARGEST < value.data < _LARGEST


def _is_opened(of: types.Type) -> bool:
    """Whether the integers inside a value of this type may differ within a group."""
    if isinstance(of, types.ArrayType):
        return of.count <= _MAX_VARYING_ELEMENTS
    return isinstance(of, types.StructType)


class Tiles:
    def __init__(self, num_pes: int) -> None:
        self._num_pes = num_pes
        self._groups: dict[Hashable, _Group] = {}
        self._shapes: dict[Hashable, int] = {}
        # Layouts hand the same bundles to many PEs. Each entry keeps its value alive, and so its id valid.
        self._remembered: dict[int, tuple[Value, int, list[int]]] = {}

    def assign(self, pe: int, path: str, params: Value, span: Span) -> None:
        numbers: list[int] = []
        identity = path, self._split(params, numbers)
        group = self._groups.get(identity)
        if group is None:
            group = self._groups[identity] = _Group(path, params, span)
        group.pes.append(pe)
        group.numbers.extend(numbers)

    def _split(self, bundle: Value, numbers: list[int]) -> int:
        """Appends the integers of an aggregate to `numbers`, and returns a number for all the rest of it."""
        shape: list[Hashable] = [bundle.type]
        for part in bundle.data:
            of = part.type
            if type(of) is types.IdType or of is types.BOOL:
                shape.append(part.data)
            elif _is_number(part):
                numbers.append(part.data)
                shape.append(None)
            else:
                entry = self._remembered.get(id(part)) or self._remember(part)
                shape.append(entry[1])
                numbers += entry[2]
        return self._shapes.setdefault(tuple(shape), len(self._shapes))

    def _remember(self, part: Value) -> tuple[Value, int, list[int]]:
        if len(self._remembered) > _MAX_REMEMBERED:
            self._remembered.clear()
        numbers: list[int] = []
        if _is_opened(part.type):
            shape = self._split(part, numbers)
        else:
            shape = self._shapes.setdefault(("whole", values.key(part)), len(self._shapes))
        entry = self._remembered[id(part)] = part, shape, numbers
        return entry

    def compile(
        self, build: Build[Result]
    ) -> tuple[list[Result], NDArray[np.int32], NDArray[np.int64] | None]:
        """What `build` made of each distinct program, which of them each PE runs, and each PE's slots."""
        results: list[Result] = []
        program_of = np.full(self._num_pes, -1, np.int32)
        filled = []
        for group in self._groups.values():
            pes = np.frombuffer(group.pes, np.int64)
            rows = np.array(group.numbers, np.int64).reshape(len(pes), len(group.numbers) // len(pes))
            while len(pes):
                trace = Trace()
                params = _rebuild(group.params, _parameters(trace, rows))
                assert isinstance(params.type, types.StructType)
                named = dict(zip(params.type.names, params.data, strict=True))
                results.append(build(group.path, named, int(pes[0]), group.span))
                guards = _evaluate(trace, list(trace.guards), rows)
                served = (guards == guards[0]).all(axis=1)
                program_of[pes[served]] = len(results) - 1
                if trace.slots:
                    filled.append((pes[served], _evaluate(trace, list(trace.slots), rows[served])))
                pes, rows = pes[~served], rows[~served]
        if not filled:
            return results, program_of, None
        slots = np.zeros((self._num_pes, max(table.shape[1] for _, table in filled)), np.int64)
        for pes, table in filled:
            slots[pes, : table.shape[1]] = table
        return results, program_of, slots


def _parameters(trace: Trace, rows: NDArray[np.int64]) -> Iterator[Callable[[types.Type], Value]]:
    """For each column, how to make the first row's value: derived if the column varies."""
    lows, highs = rows.min(axis=0).tolist(), rows.max(axis=0).tolist()
    for column, (sample, low, high) in enumerate(zip(rows[0].tolist(), lows, highs, strict=True)):
        if low == high:
            yield partial(Value, data=sample)
        else:
            yield partial(_parameter, trace, column, sample, max(-low, high).bit_length())


def _parameter(trace: Trace, column: int, sample: int, magnitude_bits: int, of: types.Type) -> Value:
    return Derived(trace, Term("parameter", of, (column,)), sample, magnitude_bits)


def _rebuild(value: Value, numbers: Iterator[Callable[[types.Type], Value]]) -> Value:
    if _is_number(value):
        return next(numbers)(value.type)
    if _is_opened(value.type):
        return Value(value.type, [_rebuild(part, numbers) for part in value.data])
    return value


def _evaluate(trace: Trace, wanted: list[int], rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The wanted terms for each row, as the bits that a register would hold."""
    terms = list(trace.terms)
    needed = set(wanted)
    for number in reversed(range(len(terms))):
        if number in needed and terms[number].operator not in ("constant", "parameter"):
            needed.update(terms[number].operands)
    table = np.empty((len(rows), len(wanted)), np.int64)
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        found: dict[int, Any] = {}
        with np.errstate(all="ignore"):
            for number in sorted(needed):
                found[number] = _column(terms[number], found, rows[chunk])
        for position, number in enumerate(wanted):
            column = found[number]
            table[chunk, position] = (
                column.view(f"u{column.itemsize}") if column.dtype.kind == "f" else column
            )
    return table


def _column(term: Term, found: dict[int, Any], rows: NDArray[np.int64]) -> Any:
    of, first = term.type, term.operands[0]
    if term.operator == "parameter":
        return rows[:, first]
    if term.operator == "constant":
        return float.fromhex(first) if isinstance(first, str) else first
    if term.operator == "as":
        column = found[first]
    else:
        rule = RULES[term.operator]
        apply = rule.on_floats if isinstance(of, types.FloatType) and rule.on_floats else rule.on_integers
        column = apply(found[first], found[term.operands[1]])
    if isinstance(of, types.FloatType):
        return column.astype(FLOAT_DTYPES[of])
    return wrap(column, of) if isinstance(of, types.IntType) and not of.comptime_only else column
