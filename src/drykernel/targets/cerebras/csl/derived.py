"""Known numbers that differ from PE to PE, such as coordinates, and what a compilation relied on about them.

A program is compiled for one sample PE. Each such number carries the term that computes it from that PE's
parameters. Arithmetic extends the term, and run-time code reads the result from a per-PE constant slot. Any
other use reads `data`, which records a guard: the term must have the sample's value. So code that knows
nothing of this module is still right, and the program serves exactly the PEs that meet every guard.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeGuard

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.arithmetic import RULES, fold
from drykernel.targets.cerebras.csl.values import Value

# Beyond these, a number is fixed by a guard instead. Terms are evaluated in 64 bits.
_MAX_TERMS = 1000
MAX_TERM_BITS = 61
FLOAT_DTYPES = {types.F32: "float32", types.F16: "float16"}


class Term(NamedTuple):
    """An operator of RULES, "as", "parameter" or "constant". Operands of operators are numbers of terms."""

    operator: str
    type: types.Type
    operands: tuple[Any, ...]


class Trace:
    """The terms, guards and slots of one compilation."""

    def __init__(self) -> None:
        self.terms: dict[Term, int] = {}
        self.guards: dict[int, None] = {}
        """The terms that must have the same value as in the sample PE."""
        self.slots: dict[int, int] = {}

    def number(self, term: Term) -> int:
        return self.terms.setdefault(term, len(self.terms))


class Derived(Value):
    """`magnitude_bits` bounds an integer's size in every PE."""

    __slots__ = ("magnitude_bits", "sample", "term", "trace")

    def __init__(self, trace: Trace, term: Term, sample: Any, magnitude_bits: int) -> None:
        self.type = of = term.type
        self.trace = trace
        self.term = trace.number(term)
        self.sample = sample
        self.magnitude_bits = magnitude_bits
        if isinstance(of, types.IntType) and not of.comptime_only and term.operator != "parameter":
            # An unsigned result may have wrapped below zero.
            self.magnitude_bits = min(of.bits, magnitude_bits) if of.signed else of.bits

    @property
    def data(self) -> Any:  # type: ignore[override, unused-ignore]
        self.trace.guards[self.term] = None
        return self.sample

    @property
    def slot(self) -> int:
        return self.trace.slots.setdefault(self.term, len(self.trace.slots))


def is_derived(value: Value) -> TypeGuard[Derived]:
    return isinstance(value, Derived)


def sample_of(value: Value) -> Any:
    """A known value's data, without a guard."""
    return value.sample if isinstance(value, Derived) else value.data


def _has_terms(of: types.Type) -> bool:
    if isinstance(of, types.IntType):
        return of.comptime_only or of.bits <= MAX_TERM_BITS
    return of in FLOAT_DTYPES


def _magnitude_bits(value: Value) -> int:
    if isinstance(value.type, types.FloatType):
        return 0
    return value.magnitude_bits if isinstance(value, Derived) else int(value.data).bit_length()


def apply(operator: str, left: Value, right: Value) -> Value:
    """A binary operator on known values of one type, of which at least one is derived."""
    rule, of = RULES[operator], left.type
    result_type = types.BOOL if rule.compares else of
    if operator in ("/", "%", "<<", ">>"):
        right = Value(right.type, right.data)
    derived = left if isinstance(left, Derived) else right
    if isinstance(derived, Derived) and _has_terms(of) and len(derived.trace.terms) < _MAX_TERMS:
        sizes = _magnitude_bits(left), _magnitude_bits(right)
        bits = sum(sizes) if operator == "*" else max(sizes) + 1
        if operator in ("<<", ">>"):
            bits = sizes[0] + right.data
        if bits <= MAX_TERM_BITS:
            trace = derived.trace
            term = Term(operator, result_type, (_term_of(trace, left), _term_of(trace, right)))
            return Derived(trace, term, fold(rule, of, sample_of(left), sample_of(right)), bits)
    return Value(result_type, fold(rule, of, left.data, right.data))


def _term_of(trace: Trace, value: Value) -> int:
    if isinstance(value, Derived):
        return value.term
    # Floats go by their text, since 0.0 and -0.0 are equal.
    data = value.data.hex() if isinstance(value.data, float) else value.data
    return trace.number(Term("constant", value.type, (data,)))


def converted(value: Derived, to: types.Type, sample: Any) -> Value:
    """`value` as another type, in which the sample PE has `sample`."""
    if isinstance(value.type, types.IntType) and _has_terms(to) and len(value.trace.terms) < _MAX_TERMS:
        return Derived(value.trace, Term("as", to, (value.term,)), sample, value.magnitude_bits)
    value.trace.guards[value.term] = None
    return Value(to, sample)


def require_within(value: Derived, of: types.IntType) -> None:
    """Relies on the value fitting a type, so that a PE in which it does not is compiled apart and refused."""
    for operator, bound in ((">=", of.lowest), ("<=", of.highest)):
        if abs(bound) < 1 << value.magnitude_bits:
            limit = value.trace.number(Term("constant", value.type, (bound,)))
            value.trace.guards[value.trace.number(Term(operator, types.BOOL, (value.term, limit)))] = None
