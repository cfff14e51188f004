"""Numba's code library and code generator, reduced to collecting LLVM text.

Numba optimises and assembles every function that it compiles. We do both once per kernel, in `linker`.
"""

from __future__ import annotations

import weakref
import zlib
from dataclasses import dataclass

from llvmlite import binding, ir
from numba.core import cgutils, errors

from drykernel.core.sites import Site
from drykernel.core.spans import Span
from drykernel.targets.gpu.numba_cuda.compiler.image import Trap
from drykernel.targets.gpu.numba_cuda.compiler.loader import target_machine

SITES_SYMBOL = "dk_sites"
"""How a module refers to its own site table, until the linker gives each table a name."""


@dataclass(frozen=True)
class Reservation:
    """Memory that a kernel needs for one array."""

    space: str
    name: str
    size_bytes: int
    span: Span | None


class Library:
    """The code of one function, and what it needs from the loader."""

    recorded_timings = None

    def __init__(self, codegen: Codegen, name: str) -> None:
        self.codegen = codegen
        self.name = name
        self.modules: list[str] = []
        self.callees: dict[Library, None] = {}
        self.forward_calls: list[str] = []
        """Functions that were still being compiled when this one called them."""
        self.origin: tuple[str, str] | None = None
        self.sites: list[Site] = []
        self.traps: dict[int, Trap] = {}
        self.reservations: list[Reservation] = []
        self.constants: dict[str, Reservation] = {}
        self.captured: list[tuple[str, object]] = []
        self.pinned: list[object] = []
        self.cooperative = False
        self._reload_init: set[object] = set()

    def add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def add_trap(self, trap: Trap) -> int:
        code = zlib.crc32(repr(trap).encode()) >> 1
        self.traps[code] = trap
        return code

    def create_ir_module(self, name: str) -> ir.Module:
        module = self.codegen.create_module(name)
        module.checked_library = self
        return module

    def add_ir_module(self, module: ir.Module) -> None:
        self.modules.append(cgutils.normalize_ir_text(str(module)))

    def add_linking_library(self, library: object) -> None:
        if not isinstance(library, Library):
            raise errors.TypingError("this function is compiled for the CPU and cannot be called in a kernel")
        self.callees[library] = None

    def enable_object_caching(self) -> None:
        """Numba asks for this, but only whole kernels are cached."""

    def finalize(self) -> None:
        """Nothing is generated before the kernel is linked."""


class Codegen:
    def __init__(self) -> None:
        self.target_data = target_machine().target_data
        self.definitions: weakref.WeakValueDictionary[str, Library] = weakref.WeakValueDictionary()
        self._data_layout = str(self.target_data)

    def create_library(self, name: str) -> Library:
        return Library(self, name)

    def create_module(self, name: str) -> ir.Module:
        module = ir.Module(cgutils.normalize_ir_text(name))
        module.triple = binding.get_process_triple()
        module.data_layout = self._data_layout
        return module
