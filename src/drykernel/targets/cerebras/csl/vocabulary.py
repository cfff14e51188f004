"""Importing this module registers a translator for every kind of node, and the language's own builtins."""

from drykernel.targets.cerebras.csl import (  # noqa: F401
    builtin_calls,
    expressions,
    functions,
    kernel_builtins,
    language_builtins,
    library_builtins,
    loops,
    statements,
    type_expressions,
)
