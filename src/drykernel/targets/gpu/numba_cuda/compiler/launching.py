"""`kernel[grid, block, stream, shared](...)` and `kernel.forall(n)(...)`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import Span, caller_span
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.driver_errors import Status, failure
from drykernel.targets.gpu.kernel import Dim3, Geometry, KernelCall, NativeBody, PythonBody
from drykernel.targets.gpu.numba_cuda.compiler import parameters
from drykernel.targets.gpu.numba_cuda.compiler.kernel import Kernel, Raised
from drykernel.targets.gpu.numba_cuda.host.arguments import prepare_arguments, stream_of
from drykernel.targets.gpu.numba_cuda.host.settings import setting, warn_of_performance

if TYPE_CHECKING:
    from drykernel.targets.gpu.numba_cuda.dispatcher import Dispatcher

NOT_CONFIGURED = (
    "Kernel launch configuration was not specified. Use the syntax:\n\n"
    "kernel_function[blockspergrid, threadsperblock](arg0, arg1, ..., argn)"
)
_FEW_BLOCKS = 128


def _dim3(extents: Any, name: str) -> Dim3:
    if extents is None:
        raise ValueError(NOT_CONFIGURED)
    sizes = list(extents) if isinstance(extents, tuple | list) else [extents]
    if len(sizes) > 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {sizes!r}")
    if not all(type(size) is int or isinstance(size, numbers.Integral) for size in sizes):
        raise TypeError(f"{name} must be a sequence of integers, got {sizes!r}")
    x, y, z, *_ = [*map(int, sizes), 1, 1, 1]
    return x, y, z


class LaunchConfiguration:
    def __init__(
        self, dispatcher: Dispatcher, griddim: Any, blockdim: Any, stream: Any, sharedmem: int
    ) -> None:
        self.dispatcher = dispatcher
        self.griddim = _dim3(griddim, "griddim")
        self.blockdim = _dim3(blockdim, "blockdim")
        self.stream = stream
        self.sharedmem = sharedmem
        self.geometry = Geometry(self.griddim, self.blockdim, sharedmem.__index__())
        # Small grids are the rule when checking, so this warning has to be asked for.
        is_wanted = "NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS" in os.environ and setting(
            "CUDA_LOW_OCCUPANCY_WARNINGS", 1
        )
        if is_wanted and self.geometry.num_blocks < _FEW_BLOCKS:
            warn_of_performance(
                f"Grid size {self.geometry.num_blocks} will likely result in GPU under-utilization "
                "due to low occupancy."
            )

    def __call__(self, *args: Any) -> None:
        dispatcher, geometry = self.dispatcher, self.geometry
        session, span, stream = current_session(), caller_span(), stream_of(self.stream)
        names = dispatcher.parameter_names(len(args))
        afterwards: list[Callable[[], object]] = []
        own_types: dict[int, Any] = {}
        if dispatcher.extensions:
            # A struct keeps its type, though an extension turns it into its members.
            given = enumerate(map(dispatcher.typeof_pyval, args))
            own_types = {position: kind for position, kind in given if parameters.members_of(kind)}
            args = tuple(self._extended(value, afterwards) for value in args)
        prepared = prepare_arguments(args, names, self.stream)
        argument_types = list(map(parameters.type_of, prepared.values))
        for position, kind in own_types.items():
            argument_types[position] = kind
        kernel = dispatcher.kernel_for(tuple(argument_types), span)
        _check_launch_bounds(dispatcher.__name__, kernel, geometry, span)
        views = prepared.views
        if kernel.image.captured:
            captured_names, captured = zip(*kernel.image.captured, strict=True)
            views += prepare_arguments(captured, captured_names, self.stream).views

        body: NativeBody | PythonBody
        if session.options.interpret:
            from drykernel.targets.gpu.numba_cuda.interpreter import python_body

            body = interpreted = python_body(dispatcher, kernel.argument_types, prepared.values, geometry)
            exception_for: Callable[[int, int], Raised] = interpreted.exception_for
        else:
            body, exception_for = kernel.body(prepared.values, span), kernel.exception_for
        raised: list[BaseException] = []

        def on_trap(site: int, code: int, block: Dim3, thread: Dim3) -> None:
            raised.append(_host_exception(exception_for(site, code), block, thread))

        is_debug = dispatcher.targetoptions.get("debug")
        call = KernelCall(
            dispatcher.__name__,
            body,
            views,
            span,
            static_shared_bytes=kernel.image.shared_bytes,
            cooperative=kernel.image.cooperative,
            on_trap=on_trap if is_debug else None,
            keep_alive=kernel,
        )
        operation = current_device().launch(call, geometry, stream)
        if is_debug:
            current_device().wait([operation])
            if raised:
                raise raised[0]
        prepared.copy_back()
        for step in afterwards:
            step()

    def _extended(self, value: Any, afterwards: list[Callable[[], object]]) -> Any:
        argument_type = self.dispatcher.typeof_pyval(value)
        for extension in reversed(self.dispatcher.extensions):
            argument_type, value = extension.prepare_args(
                argument_type, value, stream=self.stream, retr=afterwards
            )
        return value


def _host_exception(raised: Raised, block: Dim3, thread: Dim3) -> BaseException:
    """What the host of a `debug=True` launch gets for a trap, in numba-cuda's wording."""
    exception, arguments, place = raised
    prefix = f"tid={list(reversed(thread))} ctaid={list(reversed(block))}"
    if place is not None:
        function, file, line = place
        prefix = f"In function {function!r}, file {os.path.abspath(file)}, line {line}, {prefix}"
    return exception(f"{prefix}: {arguments[0]}", *arguments[1:]) if arguments else exception(prefix)


def _check_launch_bounds(name: str, kernel: Kernel, geometry: Geometry, span: Span | None) -> None:
    if (
        kernel.function.targetoptions.get("launch_bounds")
        and geometry.block_threads > kernel.max_threads_per_block
    ):
        limit = kernel.max_threads_per_block
        what = f"{geometry.block_threads:,} threads in a block; its launch_bounds allow {limit:,}"
        locations = () if span is None else (Location(span, "host", "launched here"),)
        message = f"`{name}` is launched with {what}"
        advice = "use smaller blocks, or raise launch_bounds"
        current_session().report(
            Finding(Kind.INVALID_LAUNCH, Severity.ERROR, message, locations, help=advice)
        )
        raise failure("cuLaunchKernel", Status.CUDA_ERROR_INVALID_VALUE, what)


class ForAll:
    """A launch of at least `ntasks` threads."""

    def __init__(self, dispatcher: Dispatcher, ntasks: int, tpb: int, stream: Any, sharedmem: int) -> None:
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        self.dispatcher = dispatcher
        self.ntasks = ntasks
        self.thread_per_block = tpb
        self.stream = stream
        self.sharedmem = sharedmem

    def __call__(self, *args: Any) -> None:
        if self.ntasks == 0:
            return
        threads = self.thread_per_block or self._fullest_block()
        self.dispatcher[-(-self.ntasks // threads), threads, self.stream, self.sharedmem](*args)

    def _fullest_block(self) -> int:
        """As the driver chooses: the largest block among those that fill a multiprocessor best."""
        arch = current_device().arch
        bounds = self.dispatcher.targetoptions.get("launch_bounds")
        limit = min((bounds[0] if isinstance(bounds, tuple) else bounds) or 1024, 1024)
        sizes = range(limit, 0, -32)
        return max(sizes, key=lambda threads: threads * arch.blocks_on_one_sm(threads, self.sharedmem))
