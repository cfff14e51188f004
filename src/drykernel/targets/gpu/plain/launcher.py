"""Runs `kernel(block, thread, *args)` once per thread, in place of a learner's two loops."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from drykernel import _native
from drykernel.core.errors import DrykernelError, InvalidInputError, UnsupportedError
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import current_session
from drykernel.core.sites import Site, site_number
from drykernel.core.spans import Span, caller_span, instruction_span, is_user_file
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.driver_errors import CudaAPIError
from drykernel.targets.gpu.kernel import Dim3, Geometry, KernelCall
from drykernel.targets.gpu.plain.containers import running_thread
from drykernel.targets.gpu.plain.reach import Reach, parameter_names
from drykernel.targets.gpu.plain.results import deliver
from drykernel.targets.gpu.plain.slots import Watch
from drykernel.targets.gpu.plain.variables import Variables, outer_variables

Extent = int | Sequence[int]

_launches: list[Watch] = []


def launch(
    kernel: Callable[..., object], blocks: Extent, threads: Extent, args: Sequence[object] = ()
) -> None:
    """Run the kernel to its end. Where an extent is a tuple, the kernel gets a tuple for that index."""
    span = caller_span()
    current_session()
    try:
        name = _checked_name(kernel, len(args))
        geometry = Geometry(_dim3("blocks", blocks), _dim3("threads", threads))
    except InvalidInputError as error:
        error.span = span
        raise
    device = current_device()
    device.synchronize()
    watch = Watch(device.memory, span)
    with ExitStack() as undo:
        _launches.append(watch)
        undo.callback(_launches.pop)
        reach = Reach(watch, undo, getattr(getattr(kernel, "func", kernel), "__module__", None) or "__main__")
        arguments = list(map(reach.stand_in, args, parameter_names(kernel, 2 + len(args))[2:]))
        function = reach.stand_in(kernel, name)
        reach.finish()
        _rewrite_functions(watch, reach, undo)
        body = _Body(function, name, arguments, _rank(blocks), _rank(threads), span)
        call = KernelCall(name, body, tuple(watch.views), span, plain=True, keep_alive=watch.views)
        watch.running = True
        undo.callback(setattr, watch, "running", False)
        try:
            device.launch(call, geometry, device.default_stream)
            device.synchronize()
            deliver(watch)
        except CudaAPIError:
            pass  # The launch is past a limit of the device, and the finding says which.
        finally:
            body.release()
            watch.views.clear()


class _Body:
    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        arguments: list[object],
        block_rank: int | None,
        thread_rank: int | None,
        span: Span | None,
    ) -> None:
        self._function = function
        self._name = name
        self._arguments = arguments
        self._block_part = 0 if block_rank is None else slice(block_rank)
        self._thread_part = 0 if thread_rank is None else slice(thread_rank)
        self._span = span

    def __call__(self) -> None:
        hooks = _native.gpu.thread
        block, thread = hooks.block_idx()[self._block_part], hooks.thread_idx()[self._thread_part]
        try:
            result = self._function(block, thread, *self._arguments)
        except AssertionError as error:
            site = site_number(Site(_raised_at(error) or self._span, str(error).partition("\n")[0]))
        except DrykernelError:
            raise
        except Exception as error:
            error.add_note(f"raised in `{self._name}` by block {block}, thread {thread}")
            raise
        else:
            if result is not None:
                self._report_lost_result()
            return
        hooks.trap(site, 0)

    def release(self) -> None:
        self._arguments = []

    def _report_lost_result(self) -> None:
        actor = running_thread()
        finding = Finding(
            Kind.MISUSE,
            Severity.WARNING,
            f"`{self._name}` returns a value, which nothing receives",
            () if self._span is None else (Location(self._span, actor, f"{actor} returned a value"),),
            help="store each thread's result in its own element of a list: `out[i] = value`",
            subject=self._name,
        )
        current_session().report(finding)


def _rewrite_functions(watch: Watch, reach: Reach, undo: ExitStack) -> None:
    variables = Variables(watch, reach.functions, reach.owner_names)
    for function in reach.functions:
        code = variables.rewritten(function)
        if code is not None:
            undo.callback(setattr, function, "__code__", function.__code__)
            function.__code__ = code
            continue
        session = current_session()
        for name in outer_variables(function, assigned=True):
            raise session.refuse(
                UnsupportedError(
                    f"`{function.__name__}` assigns the shared variable `{name}`, which can be checked only "
                    "when the function's source is in a file or a notebook cell",
                    watch.origin,
                )
            )


def _raised_at(error: BaseException) -> Span | None:
    span, entry = None, error.__traceback__
    while entry is not None:
        if is_user_file(entry.tb_frame.f_code.co_filename):
            span = instruction_span(entry.tb_frame.f_code, entry.tb_lasti)
        entry = entry.tb_next
    return span


def _checked_name(kernel: Any, num_arguments: int) -> str:
    if _launches:
        raise InvalidInputError("a kernel cannot launch another kernel")
    if hasattr(kernel, "py_func"):
        raise InvalidInputError(
            f"`{kernel.py_func.__name__}` is a compiled kernel: launch it as "
            f"`{kernel.py_func.__name__}[blocks, threads](...)`"
        )
    if not callable(kernel):
        raise InvalidInputError(
            f"the kernel must be a function `kernel(block, thread)`, not {kernel!r:.60}; "
            "pass the function itself, without calling it"
        )
    name: str = getattr(getattr(kernel, "func", kernel), "__name__", type(kernel).__name__)
    if inspect.isgeneratorfunction(kernel) or inspect.iscoroutinefunction(kernel):
        raise InvalidInputError(f"`{name}` would never run: a kernel cannot use `yield` or be `async`")
    try:
        inspect.signature(kernel).bind(*range(2 + num_arguments))
    except TypeError as error:
        call = ", ".join(["block", "thread", *(f"arg{number + 1}" for number in range(num_arguments))])
        raise InvalidInputError(f"`{name}` cannot be called as `{name}({call})`: {error}") from None
    except ValueError:
        pass  # Some built-in functions have no signature.
    return name


def _rank(extent: Extent) -> int | None:
    return len(extent) if isinstance(extent, tuple | list) else None


def _dim3(what: str, extent: Any) -> Dim3:
    parts = extent if isinstance(extent, tuple | list) else (extent,)
    if not 1 <= len(parts) <= 3 or any(
        type(part) is bool or not hasattr(part, "__index__") for part in parts
    ):
        hint = "; `//` divides to a whole number" if any(isinstance(part, float) for part in parts) else ""
        raise InvalidInputError(
            f"`{what}` must be a whole number or a tuple of up to three, not {extent!r:.60}{hint}"
        )
    x, y, z, *_ = *map(operator.index, parts), 1, 1
    return x, y, z
