"""Stand-ins for the lists and dicts that threads share. The user's own objects keep holding the values."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable, Iterator, MutableMapping
from types import MethodType
from typing import Any

from drykernel import _native
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import current_session
from drykernel.core.spans import caller_span
from drykernel.targets.gpu.plain.slots import Slots, StandIn, Watch
from drykernel.targets.gpu.watched.indexing import stop_out_of_bounds

MISSING: Any = object()
_RESIZING = frozenset(
    {"append", "appendleft", "clear", "extend", "extendleft", "insert", "pop", "popleft", "remove"}
)
_REORDERING = frozenset({"reverse", "rotate", "sort"})


def running_thread() -> str:
    """Such as "block 2, thread 1"."""

    def spelled(index: tuple[int, int, int]) -> str:
        return str(index if index[2] else index[:2] if index[1] else index[0])

    return (
        f"block {spelled(_native.gpu.thread.block_idx())}, thread {spelled(_native.gpu.thread.thread_idx())}"
    )


def _on_values(operation: Callable[..., Any]) -> Callable[..., Any]:
    """A method that reads every element, and then does what the original's would."""

    def method(*operands: Any) -> Any:
        return operation(*(each._values() if isinstance(each, WatchedList) else each for each in operands))

    return method


class WatchedList(StandIn):
    """A list, or a `deque`, `bytearray` or `array.array`. Two names for one list share their slots."""

    __slots__ = ("_slots",)

    def __init__(self, watch: Watch, original: Any, name: str, slots: Slots) -> None:
        super().__init__(watch, original, name)
        self._slots = slots

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self._read(self._position(index, is_write=False))
        values = [self._read(position) for position in range(len(self))[index]]
        return values if isinstance(self._original, list) else self._original[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, slice):
            self._write(self._position(index, is_write=True), value)
            return
        values, positions = list(value), range(len(self))[index]
        if len(values) != len(positions) and positions.step == 1:
            self._resize("assigning to a slice of another length", "__setitem__", index, values)
            return
        for position, each in list(zip(positions, values, strict=True)):
            self._write(position, each)

    def __delitem__(self, index: Any) -> None:
        self._resize("`del`", "__delitem__", index)

    def __iadd__(self, values: Any) -> WatchedList:  # type: ignore[misc]
        self._resize("`+=`", "extend", list(values))
        return self

    def __imul__(self, times: int) -> WatchedList:  # type: ignore[misc]
        self._resize("`*=`", "__imul__", times)
        return self

    def __iter__(self) -> Iterator[Any]:
        return map(self._read, range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return map(self._read, reversed(range(len(self))))

    def __contains__(self, value: object) -> bool:
        return any(each is value or each == value for each in self)

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        for position in range(len(self))[start:stop]:
            if self._read(position) == value:
                return position
        raise ValueError(f"{value!r} is not in list")

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._original, name)
        if isinstance(attribute, MethodType):  # Of a subclass that is written in Python.
            return MethodType(attribute.__func__, self)
        if name in _RESIZING:
            return lambda *arguments: self._resize(f"`{name}`", name, *arguments)
        if name in _REORDERING:
            return lambda *arguments, **options: self._reorder(name, *arguments, **options)
        return getattr(self._values(), name) if callable(attribute) else attribute

    __eq__ = _on_values(operator.eq)
    __ne__ = _on_values(operator.ne)
    __lt__ = _on_values(operator.lt)
    __le__ = _on_values(operator.le)
    __gt__ = _on_values(operator.gt)
    __ge__ = _on_values(operator.ge)
    __add__ = _on_values(operator.add)
    __radd__ = _on_values(lambda values, other: other + values)
    __mul__ = __rmul__ = _on_values(operator.mul)
    __repr__ = _on_values(repr)
    __copy__ = _on_values(copy.copy)
    __deepcopy__ = _on_values(copy.deepcopy)

    def _values(self) -> Any:
        values = list(self)
        return values if isinstance(self._original, list) else copy.copy(self._original)

    def _position(self, index: Any, *, is_write: bool) -> int:
        size = len(self._original)
        if type(index) is not int:
            if not hasattr(index, "__index__"):
                raise TypeError(f"list indices must be integers or slices, not {type(index).__name__}")
            index = operator.index(index)
        if not -size <= index < size:
            if not self._watch.running:
                raise IndexError("list index out of range")
            stop_out_of_bounds(
                self._watch.site(self._name, exact=True), self._slots.address, is_write, 0, [index], [size]
            )
        return int(index) % size

    def _read(self, position: int) -> Any:
        self._slots.read(self._name, position)
        return self._watch.stand_in(self._original[position])

    def _write(self, position: int, value: object) -> None:
        value = self._watch.original(value)
        self._slots.write(self._name, self._original[position], value, position)
        self._original[position] = value

    def _reorder(self, method: str, *arguments: Any, **options: Any) -> None:
        values = self._values()
        getattr(values, method)(*arguments, **options)
        self[:] = values

    def _resize(self, what: str, method: str, *arguments: Any) -> Any:
        span = caller_span()
        if self._watch.running and span is not None:
            actor, name = running_thread(), self._name
            finding = Finding(
                Kind.MISUSE,
                Severity.ERROR,
                f"{what} changes the length of `{name}`, which all threads share",
                (Location(span, actor, f"resized by {actor}"),),
                notes=("a GPU's arrays have a fixed length, and its threads run in no fixed order",),
                help=f"give `{name}` its full length before the launch, and let each thread set `{name}[i]`",
                subject=name.partition("[")[0],
            )
            current_session().report(finding)
        return getattr(self._original, method)(*map(self._watch.original, arguments))


class WatchedDict(StandIn, MutableMapping[Any, Any]):
    """Each key is a variable of its own. Threads may add different keys; their order is not checked."""

    __slots__ = ("_entries",)

    def __init__(self, watch: Watch, original: Any, name: str, entries: dict[object, Slots]) -> None:
        super().__init__(watch, original, name)
        self._entries = entries

    def __getitem__(self, key: object) -> Any:
        self._read(key)
        is_new = key not in self._original
        value = self._original[key]
        if is_new and key in self._original:  # A `defaultdict` has added it.
            self._slot(key).write("", MISSING, value)
        return self._watch.stand_in(value)

    def __contains__(self, key: object) -> bool:
        self._read(key)
        return key in self._original

    def get(self, key: object, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __setitem__(self, key: object, value: object) -> None:
        value = self._watch.original(value)
        self._write(key, value)
        self._original[key] = value

    def __delitem__(self, key: object) -> None:
        self._write(key, MISSING)
        del self._original[key]

    def __iter__(self) -> Iterator[Any]:
        yield from self._original

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._original, name)
        return functools.partial(self._call, attribute) if callable(attribute) else attribute

    def update(self, *arguments: Any, **entries: Any) -> None:
        self._call(self._original.update, *arguments, **entries)

    def __ior__(self, other: Any) -> WatchedDict:
        self._call(self._original.__ior__, other)
        return self

    def _call(self, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """A method of the dict's own class writes the entries that it changes, or else reads them all."""
        before, after = dict(self._original), self._original
        result = method(*arguments, **options)
        changed = [
            key for key in {**before, **after} if before.get(key, MISSING) is not after.get(key, MISSING)
        ]
        for key in changed:
            self._slot(key).write("", before.get(key, MISSING), after.get(key, MISSING))
        if not changed and result is not None:
            self._values()
        return result

    def __or__(self, other: Any) -> Any:
        return self._values() | other

    def __repr__(self) -> str:
        return repr(self._values())

    def _values(self) -> Any:
        for key in self._original:
            self._read(key)
        return copy.copy(self._original)

    def _slot(self, key: object) -> Slots:
        if key not in self._entries:
            self._entries[key] = Slots.new(self._watch, f"{self._name}[{key!r}]")
        return self._entries[key]

    def _read(self, key: object) -> None:
        self._slot(key).read("")

    def _write(self, key: object, value: object) -> None:
        self._slot(key).write("", self._original.get(key, MISSING), value)


class WatchedSet(StandIn):
    """A set is one variable: any change conflicts with any other thread's use."""

    __slots__ = ("_slots",)
    _CHANGING = ("add", "clear", "discard", "pop", "remove", "update")

    def __init__(self, watch: Watch, original: Any, name: str, slots: Slots) -> None:
        super().__init__(watch, original, name)
        self._slots = slots

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._original, name)
        changes = name.endswith(self._CHANGING) or name in ("__ior__", "__iand__", "__isub__", "__ixor__")

        def watched(*arguments: Any) -> Any:
            self._slots.read(self._name)
            if changes:
                self._slots.write(self._name, False, True)
            return self._watch.stand_in(method(*map(self._watch.original, arguments)))

        return watched


def _forward_to_set(name: str) -> None:
    setattr(WatchedSet, name, lambda self, *arguments: self.__getattr__(name)(*arguments))


for _operator in ("contains", "iter", "len", "repr", "eq", "ne", "lt", "le", "gt", "ge"):
    _forward_to_set(f"__{_operator}__")
for _operator in ("or", "and", "sub", "xor"):
    for _form in ("", "r", "i"):
        _forward_to_set(f"__{_form}{_operator}__")
