"""Documented builtins that are refused by name, when compilation reaches one."""

from __future__ import annotations

from drykernel.targets.cerebras.csl.errors import NotModelledError
from drykernel.targets.cerebras.csl.registry import MANY, Call, builtin

UNMODELLED = {
    "set_active_prng": "several generators on one PE",
    "dfilt": "dropping data wavelets at a queue",
    "bind_rotating_tasks": "task rotation",
}


def _refuse(call: Call) -> None:
    raise NotModelledError(f"`@{call.name}` is not modelled ({UNMODELLED[call.name]})", call.span)


for _name in UNMODELLED:
    builtin(_name, 0, MANY, lazy=True)(_refuse)
