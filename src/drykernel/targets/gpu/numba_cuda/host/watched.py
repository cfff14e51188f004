"""Host arrays that tell the device when the program reads or writes them.

Indexing, ufuncs, NumPy's functions, methods, printing and iteration are seen. What takes the buffer
directly is not, such as `np.asarray(a)`, `memoryview(a)` or compiled code. Where it is unclear which
elements an operation touches, fewer are checked, never more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel.core.spans import Span, caller_span
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.host_memory import HostBuffer

_MAX_PICKED_CHECKED = 64


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These look only at the shape, type or address of an array, or return a view of it.
LAYOUT_FUNCTIONS = _names(
    "shape ndim size result_type can_cast min_scalar_type common_type iscomplexobj isrealobj shares_memory "
    "may_share_memory empty_like zeros_like ones_like full_like reshape ravel squeeze transpose swapaxes "
    "moveaxis rollaxis matrix_transpose expand_dims atleast_1d atleast_2d atleast_3d broadcast_to "
    "broadcast_arrays split array_split hsplit vsplit dsplit unstack flip fliplr flipud rot90 real imag "
    "diagonal sliding_window_view diag_indices_from tril_indices_from triu_indices_from"
)
# These touch only the elements that their other arguments select.
SELECTIVE_FUNCTIONS = _names(
    "take take_along_axis compress extract choose put put_along_axis putmask place fill_diagonal diag trace"
)
READING_METHODS = _names(
    "all any argmax argmin argpartition argsort astype clip conj conjugate copy cumprod cumsum dot dump "
    "dumps flatten max mean min nonzero prod repeat round std sum tobytes tofile tolist var "
    "__bool__ __complex__ __contains__ __copy__ __deepcopy__ __float__ __format__ __index__ __int__ "
    "__reduce__ __reduce_ex__ __repr__ __str__"
)
WRITING_METHODS = _names("fill partition sort")


def needs_check(buffer: HostBuffer | None, *, write: bool) -> bool:
    if buffer is None:
        return bool(current_device().pageable.transfers)
    return buffer.busy or buffer.region.freed_at is not None or (write and buffer.poison is not None)


def check_access(buffer: HostBuffer | None, array: NDArray[Any], span: Span | None, *, write: bool) -> None:
    with current_device() as device:
        if buffer is None:
            device.pageable.host_touches(array, span, write=write)
        else:
            device.host_memory.access(buffer, array, span, write=write)


class WatchedArray(np.ndarray[Any, np.dtype[Any]]):
    """Views of it are watched too. Computed results are plain arrays."""

    buffer: HostBuffer | None = None
    """None for pageable memory."""

    def __array_finalize__(self, parent: Any) -> None:
        buffer = getattr(parent, "buffer", None)
        if buffer is not None and np.may_share_memory(np.asarray(self), buffer.region.storage):
            self.buffer = buffer

    def announce(self, *, write: bool) -> None:
        """Check an access to all elements."""
        if needs_check(self.buffer, write=write):
            check_access(self.buffer, np.asarray(self), caller_span(), write=write)

    def _announce_at(self, key: Any, *, write: bool) -> None:
        if needs_check(self.buffer, write=write):
            span = caller_span()
            for part in parts_at(np.asarray(self), key):
                check_access(self.buffer, part, span, write=write)

    def __getitem__(self, key: Any) -> Any:
        key = _unwrap(key)
        plain = np.asarray(self)
        result = plain[key]
        if isinstance(result, np.void):
            # A record aliases the array; which of its fields the program goes on to use is unknown.
            return result
        if isinstance(result, np.ndarray) and is_basic(key):
            return super().__getitem__(key)
        if not needs_check(self.buffer, write=False):
            return result
        self._announce_at(key, write=False)
        return plain[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value = _unwrap(key), _unwrap(value)
        self._announce_at(key, write=True)
        np.asarray(self)[key] = value

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def item(self, *args: Any) -> Any:
        plain = np.asarray(self)
        plain.item(*args)
        index = args[0] if len(args) == 1 else args or 0
        if not isinstance(index, tuple):
            index = np.unravel_index(index % self.size, self.shape)
        self._announce_at(index, write=False)
        return plain.item(*args)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        outputs = options.pop("out", ())
        selective = method in ("at", "reduceat") or options.get("where", True) is not True
        plain_inputs = _unwrap(inputs, None if selective else False)
        options = {name: _unwrap(value) for name, value in options.items()}
        if outputs:
            options["out"] = _unwrap(outputs, None if selective else True)
        result = getattr(ufunc, method)(*plain_inputs, **options)
        return outputs[0] if len(outputs) == 1 else result

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = func.__name__
        if name in LAYOUT_FUNCTIONS:
            result = super().__array_function__(func, types, args, kwargs)
            fresh = isinstance(result, WatchedArray) and name.endswith("_like")
            return np.asarray(result) if fresh else result
        selective = name in SELECTIVE_FUNCTIONS or kwargs.get("where", True) is not True

        def unwrap(value: Any, written: bool) -> Any:
            return _unwrap(value, None if selective else written)

        plain_args = [unwrap(value, name == "copyto" and place == 0) for place, value in enumerate(args)]
        # Calling `func` itself would come back here for a watched array in some other container.
        result = getattr(func, "_implementation", func)(
            *plain_args, **{key: unwrap(value, key in ("out", "dst")) for key, value in kwargs.items()}
        )
        return result if kwargs.get("out") is None else kwargs["out"]


def _checked_method(name: str, *, write: bool) -> Callable[..., Any]:
    def method(self: WatchedArray, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("where", True) is True:
            self.announce(write=write)
        plain = np.asarray(self)
        options = {key: _unwrap(value, key == "out") for key, value in kwargs.items()}
        result = getattr(plain, name)(*_unwrap(args), **options)
        return self if result is plain else result

    method.__name__ = name
    return method


for _name in READING_METHODS | WRITING_METHODS:
    setattr(WatchedArray, _name, _checked_method(_name, write=_name in WRITING_METHODS))


def _unwrap(value: Any, write: bool | None = False) -> Any:
    """`value` with plain arrays for watched ones, whose access is announced unless `write` is None."""
    if isinstance(value, WatchedArray):
        if write is not None:
            value.announce(write=write)
        return np.asarray(value)
    if isinstance(value, list):
        return [_unwrap(item, write) for item in value]
    if isinstance(value, tuple):
        return tuple(_unwrap(item, write) for item in value)
    return value


def is_basic(key: Any) -> bool:
    """Whether NumPy answers this index with a view."""
    if isinstance(key, str) or (isinstance(key, list) and key and isinstance(key[0], str)):
        return True
    return all(
        item is None
        or item is ...
        or (isinstance(item, slice | int | np.integer) and not isinstance(item, bool))
        for item in (key if isinstance(key, tuple) else (key,))
    )


def parts_at(array: NDArray[Any], key: Any) -> list[NDArray[Any]]:
    """Views of the elements that an index picks: all of them, or for index arrays the first few."""
    if is_basic(key):
        part = array[key]
        return [part if isinstance(part, np.ndarray) else array[(*np.index_exp[key], ...)]]
    grids: Any = np.indices(array.shape, sparse=True)
    axes = [np.broadcast_to(grid, array.shape)[key].ravel() for grid in grids]
    return [
        array[(*index, ...)] for index in zip(*(axis[:_MAX_PICKED_CHECKED] for axis in axes), strict=True)
    ]


def watch(
    array: NDArray[Any], buffer: HostBuffer | None = None, kind: type[WatchedArray] = WatchedArray
) -> Any:
    watched = array.view(kind)
    watched.buffer = buffer
    return watched
