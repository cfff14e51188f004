"""One kernel, compiled for one tuple of argument types."""

from __future__ import annotations

import functools
import math
import struct
import sys
from collections.abc import Sequence
from typing import IO, Any

from numba.core import compiler, types
from numba.core.compiler_lock import global_compiler_lock

from drykernel import _native
from drykernel.core.sites import UNKNOWN_SITE, Site, site_number
from drykernel.core.spans import Span, is_user_file
from drykernel.targets.gpu import arch
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.kernel import NativeBody
from drykernel.targets.gpu.numba_cuda.compiler import cache, diagnostics, parameters
from drykernel.targets.gpu.numba_cuda.compiler.diagnostics import KernelTypingError
from drykernel.targets.gpu.numba_cuda.compiler.fingerprint import Fingerprint
from drykernel.targets.gpu.numba_cuda.compiler.functions import ArgTypes, DeviceFunction
from drykernel.targets.gpu.numba_cuda.compiler.image import Image
from drykernel.targets.gpu.numba_cuda.compiler.loader import LoadedCode

Raised = tuple[type[BaseException], tuple[Any, ...], tuple[str, str, int] | None]
"""An exception's class and arguments, and the function, file and line that raise it."""

_ADDRESS = struct.Struct("=Q")


class Kernel:
    """The public names are those of the values of `overloads` in numba-cuda."""

    def __init__(self, function: DeviceFunction, argument_types: ArgTypes) -> None:
        code = function.py_func.__code__
        self.function = function
        self.argument_types = argument_types
        self.signature = types.none(*argument_types)
        self._span = Span(code.co_filename, code.co_firstlineno)
        self._is_users = is_user_file(code.co_filename)
        self._pack = self._packer()
        self.was_cached = False
        with global_compiler_lock:
            self.image = self._find_or_build()

    def _packer(self) -> parameters.Packer:
        pack = parameters.sequence_packer(self.argument_types)
        if pack is None:
            refused = next(one for one in self.argument_types if parameters.packer(one) is None)
            name = self.function.py_func.__name__
            raise KernelTypingError(
                f"`{name}` cannot take an argument of type {refused}: pass NumPy or device arrays, numbers, "
                "records, or tuples of those",
                self._span,
            )
        return pack

    def _find_or_build(self) -> Image:
        fingerprint = Fingerprint.of(self.function, self.argument_types)
        image = None if fingerprint is None else cache.load(fingerprint.key)
        if fingerprint is not None and image is not None:
            fingerprint.freeze(image.callees)
            self.was_cached = True
            return image
        # Imported late: a run that finds all its kernels in the cache never needs it.
        from drykernel.targets.gpu.numba_cuda.compiler import linker

        image = linker.link(self.compile_result, self._span)
        if fingerprint is not None and image.is_portable:
            cache.store(fingerprint.key, image)
        return image

    @functools.cached_property
    def compile_result(self) -> compiler.CompileResult:
        function = self.function
        try:
            folded = function.fold_argument_types(self.argument_types, {})[1]
            compiled = function.compile(folded)
        except diagnostics.COMPILE_ERRORS as error:
            raise diagnostics.explain(error, function.py_func) from None
        returned = compiled.signature.return_type
        if returned != types.none:
            raise KernelTypingError(
                f"`{function.py_func.__name__}` returns {types.unliteral(returned)}, but a CUDA kernel "
                "must have void return type: write the result into an array argument",
                self._return_span(compiled),
            )
        return compiled

    def _return_span(self, compiled: compiler.CompileResult) -> Span:
        for block in compiled.type_annotation.blocks.values():
            for cast in block.find_exprs("cast"):
                if compiled.fndesc.typemap[cast.value.name] != types.none:
                    return Span(cast.loc.filename, cast.loc.line)
        return self._span

    @functools.cached_property
    def _code(self) -> LoadedCode:
        return LoadedCode(self.image)

    def body(self, values: Sequence[Any], launched_at: Span | None) -> NativeBody:
        """A kernel of ours, such as a reduction, makes its accesses in the name of the launching line."""
        site = UNKNOWN_SITE if self._is_users else site_number(Site(launched_at))
        return NativeBody(
            self._code.entry_address, _ADDRESS.pack(_native.site_address(site)) + self._pack(values)
        )

    def exception_for(self, site: int, code: int) -> Raised:
        trap = self.image.traps[code]
        place = None if trap.span is None else (trap.function, trap.span.file, trap.span.line)
        return trap.exception, trap.arguments, place

    @property
    def cooperative(self) -> bool:
        return self.image.cooperative

    @property
    def shared_mem_per_block(self) -> int:
        return self.image.shared_bytes

    @property
    def local_mem_per_thread(self) -> int:
        return self.image.local_bytes

    @property
    def const_mem_size(self) -> int:
        return self.image.constant_bytes

    @property
    def max_threads_per_block(self) -> int:
        bounds = self.function.targetoptions.get("launch_bounds")
        limit = bounds[0] if isinstance(bounds, tuple) else bounds
        return min(int(limit or arch.MAX_BLOCK_THREADS), arch.MAX_BLOCK_THREADS)

    def max_cooperative_grid_blocks(self, blockdim: int | Sequence[int], dynsmemsize: int = 0) -> int:
        threads = math.prod(blockdim) if isinstance(blockdim, Sequence) else blockdim
        return current_device().arch.resident_blocks(threads, self.image.shared_bytes + dynsmemsize)

    @property
    def _type_annotation(self) -> Any:
        """Private in numba-cuda, but the only way in which a program can ask for a variable's type."""
        return self.compile_result.type_annotation

    def inspect_types(self, file: IO[str] | None = None) -> None:
        heading = f"{self.function.py_func.__name__} {self.argument_types}"
        annotated = self._type_annotation
        (file or sys.stdout).write(f"{heading}\n{'-' * 80}\n{annotated}\n{'=' * 80}\n")
