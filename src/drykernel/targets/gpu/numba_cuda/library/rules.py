"""The table that says how a function is typed and lowered on the device.

A rule that declines leaves the call to Numba.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numba.core import errors
from numba.core.typing import signature

from drykernel.targets.gpu.numba_cuda.library.emit import Builder, Emit, Value
from drykernel.targets.gpu.numba_cuda.library.stubs import LibraryFunction, function

Type = Any
Signature = Any
Context = Any
Lowering = Callable[[Context, Builder, Sequence[Value]], Value]


@dataclass(frozen=True)
class Case:
    """One typing of a function. Arguments are converted to the signature's types before `lower`."""

    signature: Signature
    lower: Lowering


Rule = Callable[[Context, tuple[Type, ...]], Case | None]
"""Takes the typing context and the argument types."""

RULES: dict[object, list[Rule]] = {}
LOWERINGS: dict[object, list[Callable[[Signature], Lowering | None]]] = {}
"""For functions that Numba types as a device does, but lowers differently."""


def case(result: Type, parameters: Sequence[Type], emit: Emit) -> Case:
    return Case(signature(result, *parameters), lambda context, builder, args: emit(builder, *args))


def compiled_case(result: Type, parameters: Sequence[Type], body: Callable[..., object]) -> Case:
    """A case written in Python."""
    typed = signature(result, *parameters)
    return Case(typed, lambda context, builder, args: context.compile_internal(builder, body, typed, args))


def best_of(*cases: Case) -> Rule:
    """The case that needs the mildest conversions, as Numba ranks them; the first of equals."""
    signatures = [each.signature for each in cases]

    def rule(typing: Context, args: tuple[Type, ...]) -> Case | None:
        chosen = typing.resolve_overload(None, signatures, args, {})
        return None if chosen is None else cases[signatures.index(chosen)]

    return rule


def exactly(*cases: Case) -> Rule:
    """The case that needs no conversion."""
    by_parameters = {each.signature.args: each for each in cases}
    return lambda typing, args: by_parameters.get(args)


def add_rule(key: object, rule: Rule) -> None:
    RULES.setdefault(key, []).append(rule)


def add_lowering(key: object, choose: Callable[[Signature], Lowering | None]) -> None:
    LOWERINGS.setdefault(key, []).append(choose)


def define(path: str, *cases: Case) -> LibraryFunction:
    """Make `cuda.<path>` a function with these cases."""
    choose = best_of(*cases)

    def rule(typing: Context, args: tuple[Type, ...]) -> Case:
        chosen = choose(typing, args)
        if chosen is None:
            accepted = " or ".join(spell(each.signature.args) for each in cases)
            raise errors.TypingError(f"cuda.{path} takes {accepted}, not {spell(args)}")
        return chosen

    add_rule(function(path), rule)
    return function(path)


def find_case(typing: Context, key: object, args: Sequence[Type]) -> Case | None:
    for rule in RULES.get(key, ()):
        if (found := rule(typing, tuple(args))) is not None:
            return found
    return None


def find_lowering(key: object, typed: Signature) -> Lowering | None:
    return next(filter(None, (choose(typed) for choose in LOWERINGS.get(key, ()))), None)


def spell(args: Sequence[Type]) -> str:
    return f"({', '.join(map(str, args))})"
