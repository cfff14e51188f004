"""Whether a PE program fits the PE's memory.

Only data that the program uses is counted, so a program is refused only when the vendor's linker would
refuse it too. Code and the stack have no known size here; a warning covers the margin that they need.
"""

from __future__ import annotations

from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.spans import Span, is_user_file
from drykernel.core.wording import place
from drykernel.targets.cerebras.arch import MEMORY_BYTES
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.hardware.state import MachineUnit

WARNING_BYTES = 43 * 1024
_MAX_LISTED = 8

Need = tuple[int, str, Span | None]
"""Bytes, who needs them, and where that is declared."""


def _largest_first(needs: list[Need]) -> list[Need]:
    needs = sorted(needs, key=lambda need: -need[0])
    if len(needs) > _MAX_LISTED:
        rest = needs[_MAX_LISTED - 1 :]
        needs[_MAX_LISTED - 1 :] = [(sum(need[0] for need in rest), f"the other {len(rest)} variables", None)]
    return needs


def _globals(unit: MachineUnit) -> list[Need]:
    return [(v.type.device_bytes, f"`{v.name}: {v.type}`", v.span) for v in unit.in_memory if v.name]


def _largest_local(unit: MachineUnit) -> list[Need]:
    """Whatever else shares the stack, this array needs room on it."""
    arrays = [s for f in unit.program.functions for s in f.locals if s.shape and 0 < s.element_bytes <= 4]
    return _largest_first([(s.size_bytes, f"local `{s.name}: {s.type_name}`", s.span) for s in arrays])[:1]


def refuse_excess(unit: MachineUnit, pe_name: str, *, complete: bool) -> None:
    """`complete` says whether all of the program has been compiled, and so all of its data is known."""
    needs = _largest_first(_globals(unit))
    total = sum(need[0] for need in needs)
    if total > MEMORY_BYTES:
        amount = f"{'' if complete else 'at least '}{total:,} bytes"
        error = CompileError(f"{pe_name} needs {amount} for data, but has {MEMORY_BYTES:,}", needs[0][2])
        for size_bytes, name, span in needs:
            error.note(f"{size_bytes:,} bytes for {name}", span)
        raise error from None


def warnings(unit: MachineUnit, pe_name: str) -> list[Finding]:
    needs = _largest_first(_globals(unit) + _largest_local(unit))
    total = sum(need[0] for need in needs)
    if total < WARNING_BYTES:
        return []
    own = [span for _, _, span in needs if span is not None and is_user_file(span.file)]
    notes = [f"{size:,} bytes for {name}{f' ({place(span)})' if span else ''}" for size, name, span in needs]
    finding = Finding(
        Kind.CAPACITY,
        Severity.WARNING,
        f"{pe_name} needs {total:,} of its {MEMORY_BYTES:,} bytes for data, and may not hold its code too",
        tuple(Location(span, pe_name, "the largest variable") for span in own[:1]),
        (*notes, "code, the stack and memcpy share that memory, and usually take 4 to 5 KiB or more"),
        "spread the data over more PEs",
    )
    return [finding]
