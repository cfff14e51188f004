"""Makes a kernel's object code runnable. It needs LLVM, but none of Numba's contexts."""

from __future__ import annotations

import functools

from llvmlite import binding
from numba.core import base, codegen, externals

from drykernel import _native
from drykernel.core.sites import add_sites
from drykernel.targets.gpu.numba_cuda.compiler.image import ENTRY_SYMBOL, Image

_known_tables: set[str] = set()


@functools.cache
def host_cpu() -> tuple[str, str, str]:
    """The triple, name and features of the CPU that code is generated for."""
    return binding.get_process_triple(), binding.get_host_cpu_name(), codegen.get_host_cpu_features()


def _new_target_machine() -> binding.TargetMachine:
    codegen.initialize_llvm()
    triple, name, features = host_cpu()
    relocation = "static" if triple.startswith("x86") else "default"
    return binding.Target.from_triple(triple).create_target_machine(
        cpu=name, features=features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
    )


target_machine = functools.cache(_new_target_machine)


def _new_engine() -> binding.ExecutionEngine:
    # An engine takes over its target machine, so it cannot share one.
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _new_target_machine())


@functools.cache
def _publish_symbols() -> None:
    base._load_global_helpers()
    externals.c_math_functions.install(None)
    for name, address in _native.gpu.symbols().items():
        binding.add_symbol(name, address)
    # LLVM searches the process's own symbols, such as libm's, only once an engine has existed.
    _new_engine().close()


def can_resolve(symbol: str) -> bool:
    """LLVM aborts the process over a symbol that it cannot find, so the linker asks first."""
    _publish_symbols()
    return binding.address_of_symbol(symbol) is not None


class LoadedCode:
    """The code stays mapped for as long as this object lives."""

    def __init__(self, image: Image) -> None:
        _publish_symbols()
        for symbol, sites in image.site_tables.items():
            if symbol not in _known_tables:
                binding.add_symbol(symbol, _native.site_address(add_sites(sites)))
                _known_tables.add(symbol)
        self._engine = _new_engine()
        self._engine.add_object_file(binding.ObjectFileRef.from_data(image.object_code))
        self._engine.finalize_object()
        self.entry_address: int = self._engine.get_function_address(ENTRY_SYMBOL)
