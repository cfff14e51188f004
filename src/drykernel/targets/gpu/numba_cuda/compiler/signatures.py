"""Matches a launch's arguments with the signatures that a kernel was declared with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from numba.core import types
from numba.core.typeconv import Conversion, rules

from drykernel.targets.gpu.numba_cuda.compiler.functions import ArgTypes


def best_matches(given: ArgTypes, declared: Iterable[ArgTypes]) -> list[ArgTypes]:
    """The signatures that need the fewest unsafe conversions, then the fewest others."""
    ranked = []
    for signature in declared:
        conversions = [_conversion(*pair) for pair in zip(given, signature, strict=True)]
        if None not in conversions:
            rank = [
                conversions.count(kind) for kind in (Conversion.unsafe, Conversion.safe, Conversion.promote)
            ]
            ranked.append((rank, signature))
    best = min((rank for rank, _ in ranked), default=None)
    return [signature for rank, signature in ranked if rank == best]


def _conversion(given: types.Type, wanted: types.Type) -> Conversion | None:
    if given == wanted:
        return Conversion.exact
    if isinstance(given, types.Array):
        return given.can_convert_to(None, wanted)
    if (
        isinstance(given, types.BaseTuple)
        and isinstance(wanted, types.BaseTuple)
        and len(given) == len(wanted)
    ):
        conversions = [_conversion(*pair) for pair in zip(given, wanted, strict=True)]
        return None if None in conversions else max(filter(None, conversions), default=Conversion.safe)
    return rules.default_type_manager.check_compatible(given, wanted)


def can_pass(given: types.Type, wanted: types.Type) -> bool:
    """A kernel with one signature takes its arguments unchecked, so only their form has to fit."""
    if isinstance(wanted, types.Array):
        return isinstance(given, types.Array) and given.ndim == wanted.ndim
    if isinstance(wanted, types.BaseTuple):
        return (
            isinstance(given, types.BaseTuple)
            and len(given) == len(wanted)
            and all(map(can_pass, given, wanted))
        )
    if isinstance(wanted, types.Integer | types.CPointer):
        return isinstance(given, types.Integer | types.Boolean | types.IntEnumMember)
    if isinstance(wanted, types.Number | types.Boolean):
        is_narrowed = isinstance(given, types.Complex) and not isinstance(wanted, types.Complex)
        return isinstance(given, types.Number | types.Boolean) and not is_narrowed
    return type(given) is type(wanted)


def misread_arrays(names: Iterable[str], given: ArgTypes, wanted: ArgTypes) -> Iterator[str]:
    """Says which arrays a kernel with one signature will take for something that they are not."""
    for name, actual, declared in zip(names, given, wanted, strict=False):
        if isinstance(actual, types.Array) and isinstance(declared, types.Array):
            if not _same_bits(actual.dtype, declared.dtype):
                yield f"`{name}` holds {actual.dtype}, but the signature reads it as {declared.dtype}"
            elif declared.layout != "A" and actual.layout == "A":
                yield f"`{name}` is not contiguous, but the signature says that it is"


def _same_bits(first: types.Type, second: types.Type) -> bool:
    if isinstance(first, types.Integer) and isinstance(second, types.Integer):
        return bool(first.bitwidth == second.bitwidth)
    if isinstance(first, types.Record) and isinstance(second, types.Record):
        return bool(first.size == second.size)
    return bool(first == second)
