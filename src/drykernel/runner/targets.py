"""The table of targets. Their modules load only when they are needed."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from drykernel.core.errors import InvalidInputError
from drykernel.core.session import Options


@dataclass(frozen=True)
class Target:
    name: str
    suffixes: tuple[str, ...]
    """Of the programs that may use it."""
    arch_module: str
    """Has `ARCHS`, keyed by name, with the default first."""
    standin_module: str
    """Has `installed()`, a cheap re-entrant context manager."""
    front_ends: tuple[str, ...]
    """The modules and packages that take the user's arguments as the vendor's API would."""
    replaced_packages: tuple[str, ...]
    """The vendor's packages that the stand-ins take the place of."""
    how_to_launch: str

    @property
    def archs(self) -> tuple[str, ...]:
        return tuple(importlib.import_module(self.arch_module).ARCHS)


TARGETS = {
    "gpu": Target(
        name="gpu",
        suffixes=(".py", ".sh"),
        arch_module="drykernel.targets.gpu.arch",
        standin_module="drykernel.targets.gpu.numba_cuda.standin",
        front_ends=("drykernel.targets.gpu.numba_cuda", "drykernel.targets.gpu.plain"),
        replaced_packages=("numba.cuda",),
        how_to_launch=(
            "launch a `@cuda.jit` kernel with `kernel[blocks, threads](...)`,\n"
            "or a plain function `kernel(block, thread)` with `drykernel.launch(kernel, blocks, threads)`"
        ),
    ),
}


def chosen_targets(name: str | None, options: Options) -> list[Target]:
    """The targets that a run offers, after checking the options.

    Without a name that is all of them: what the program imports then decides.
    """
    if name is not None and name not in TARGETS:
        raise InvalidInputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    targets = list(TARGETS.values()) if name is None else [TARGETS[name]]
    if options.arch is not None and not any(options.arch in target.archs for target in targets):
        archs = ", ".join(arch for target in targets for arch in target.archs)
        raise InvalidInputError(f"unknown architecture {options.arch!r}; choose from {archs}")
    if not isinstance(options.seed, int) or not 0 <= options.seed < 2**64:
        raise InvalidInputError(f"the seed must be a whole number from 0 to 2**64 - 1, not {options.seed!r}")
    return targets


@contextmanager
def standins_installed(targets: Sequence[Target]) -> Iterator[None]:
    with ExitStack() as stack:
        for target in targets:
            stack.enter_context(importlib.import_module(target.standin_module).installed())
        yield
