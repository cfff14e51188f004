"""The stand-in for a NumPy array that threads share. NumPy does the work; each element touched is checked."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import address_of
from drykernel.targets.gpu.plain.slots import StandIn, Watch
from drykernel.targets.gpu.watched.indexing import check_bounds, element_addresses, stop_out_of_bounds

_METADATA = frozenset({"dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"})
_VIEW_ATTRIBUTES = frozenset({"T", "imag", "real"})
_VIEW_METHODS = frozenset({"diagonal", "ravel", "reshape", "squeeze", "swapaxes", "transpose", "view"})
_VIEW_FUNCTIONS = (np.diagonal, np.flip, np.moveaxis, np.ravel, np.reshape, np.squeeze, np.transpose)
_METADATA_FUNCTIONS = (np.empty_like, np.full_like, np.ndim, np.ones_like, np.shape, np.size, np.zeros_like)


class WatchedArray(StandIn, NDArrayOperatorsMixin):
    __slots__ = ("_address",)
    _original: NDArray[Any]

    def __init__(self, watch: Watch, original: NDArray[Any], name: str) -> None:
        super().__init__(watch, original, name)
        self._address = address_of(original)

    def __getitem__(self, index: Any) -> Any:
        index = self._checked(index, is_write=False)
        array = self._original
        address = self._element_address(index)
        if address is not None and array.dtype.names:
            return WatchedArray(self._watch, array[(*index, ...)], self._name)
        if address is not None:
            self._load([address])
            return self._watch.stand_in(array[index])
        result = array[index]
        if _is_basic(index):
            is_row = not isinstance(index, str) and all(type(each) is int for each in index)
            name = f"{self._name}[{', '.join(map(str, index))}]" if is_row else self._name
            part = WatchedArray(self._watch, result, name)
            return part[()] if isinstance(index, str) and result.ndim == 0 else part
        self._load(element_addresses(array, index).ravel().tolist())
        return result

    def __setitem__(self, index: Any, value: Any) -> None:
        array = self._original
        if isinstance(value, WatchedArray):
            value = value._values()
        if isinstance(index, str):
            WatchedArray(self._watch, array[index], self._name)[...] = value
            return
        index = self._checked(index, is_write=True)
        address = self._element_address(index)
        if address is not None:
            values, addresses = np.empty(1, array.dtype), [address]
            values[0] = value
        else:
            targets = element_addresses(array, index)
            values, addresses = np.empty(targets.shape, array.dtype), targets.ravel().tolist()
            values[...] = value
        if self._watch.running and array.flags.writeable:
            site, data, size = self._watch.site(self._name), values.tobytes(), array.itemsize
            for position, target in enumerate(addresses):
                _native.gpu.thread.store(site, target, data[position * size : (position + 1) * size], 1, 0)
        array[index] = values if address is None else values[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = np.asarray(self._values(), dtype)
        # A write to what the caller takes for a view would be lost, so it must fail.
        values.flags.writeable = bool(copy)
        return values

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        outputs = options.pop("out", None)
        if outputs is None:
            return _on_copies(getattr(ufunc, method), inputs, options)
        results = _on_copies(getattr(ufunc, method), inputs, options)
        for output, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
            output[...] = np.asarray(result).astype(output.dtype, casting=options.get("casting", "same_kind"))
        return outputs if len(outputs) > 1 else outputs[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in _METADATA_FUNCTIONS:
            return function(*map(self._watch.original, arguments), **options)
        if function in _VIEW_FUNCTIONS and arguments and arguments[0] is self:
            return self._derived(function(self._original, *arguments[1:], **options))
        return _on_copies(function, arguments, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy would go round the checks by `__array_interface__`.
            raise AttributeError(name)
        attribute = getattr(self._original, name)
        if name in _METADATA:
            return attribute
        if name in _VIEW_ATTRIBUTES:
            return self._derived(attribute)
        if name in _VIEW_METHODS:
            return lambda *arguments, **options: self._derived(attribute(*arguments, **options))
        if name == "flat" and self._original.flags.c_contiguous:
            return self.ravel()
        if name == "fill":
            return lambda value: self.__setitem__(..., value)
        if not callable(attribute):
            return getattr(self.__array__(), name)
        method = getattr(type(self._original), name)
        return lambda *arguments, **options: _on_copies(method, (self, *arguments), options)

    def __contains__(self, value: object) -> bool:
        return value in self._values()

    def __bool__(self) -> bool:
        return bool(self._values())

    def __int__(self) -> int:
        return int(self._values())

    def __float__(self) -> float:
        return float(self._values())

    def __repr__(self) -> str:
        return repr(self._values())

    def __str__(self) -> str:
        return str(self._values())

    def _values(self) -> NDArray[Any]:
        self._load(element_addresses(self._original).ravel().tolist())
        return self._original.copy()

    def _derived(self, result: NDArray[Any]) -> Any:
        if np.may_share_memory(result, self._original):
            return WatchedArray(self._watch, result, self._name)
        self._values()
        return result

    def _load(self, addresses: list[int]) -> None:
        if self._watch.running:
            site, size = self._watch.site(self._name), self._original.itemsize
            for address in addresses:
                _native.gpu.thread.load(site, address, size, 1)

    def _checked(self, index: Any, *, is_write: bool) -> Any:
        """A field's name, or a tuple whose integers are Python's and in bounds."""
        if isinstance(index, str):
            return index
        parts = tuple(map(_plain_index, index if isinstance(index, tuple) else (index,)))
        if self._watch.running:
            shape = self._original.shape
            for axis, (part, size) in enumerate(zip(parts, shape, strict=False)):
                if isinstance(part, np.ndarray) and part.dtype.kind in "iu":
                    for number in part[(part < -size) | (part >= size)][:1].tolist():
                        stop_out_of_bounds(
                            self._exact_site(), self._address, is_write, axis, [0] * axis + [number], shape
                        )
                elif not isinstance(part, int | slice):
                    break
            if not any(isinstance(part, np.ndarray) and part.ndim > 1 for part in parts):
                check_bounds(self._exact_site, self._original, parts, is_write)
        return parts

    def _exact_site(self) -> int:
        return self._watch.site(self._name, exact=True)

    def _element_address(self, index: Any) -> int | None:
        array, address = self._original, self._address
        if isinstance(index, str) or len(index) != array.ndim:
            return None
        for part, size, stride in zip(index, array.shape, array.strides, strict=True):
            if type(part) is not int:
                return None
            address += (part + size if part < 0 else part) * stride
        return address


def _plain_index(part: Any) -> Any:
    if isinstance(part, np.integer):
        return operator.index(part)
    if isinstance(part, list | np.ndarray | range):
        return np.asarray(part) if len(part) else np.empty(0, np.intp)
    return part


def _is_basic(index: Any) -> bool:
    """Whether NumPy answers with a view."""
    return isinstance(index, str) or not any(isinstance(part, np.ndarray | bool) for part in index)


def _on_copies(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    """Call `function` with copies of the watched arrays, and store back the elements that it changed."""
    copies: list[tuple[WatchedArray, NDArray[Any]]] = []

    def copied(value: Any) -> Any:
        if isinstance(value, WatchedArray):
            copies.append((value, value._values()))
            return copies[-1][1]
        return type(value)(map(copied, value)) if type(value) in (list, tuple) else value

    result = function(*map(copied, arguments), **{key: copied(value) for key, value in options.items()})
    for array, values in copies:
        if values.tobytes() != array._original.tobytes():
            changed = values != array._original
            array[changed] = values[changed]
    return result
