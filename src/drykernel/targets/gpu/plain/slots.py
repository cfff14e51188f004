"""Checked memory for Python objects: an 8-byte token stands for each, and changes when the value does."""

from __future__ import annotations

import itertools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drykernel import _native
from drykernel.core.memory import Memory, View, address_of
from drykernel.core.sites import Site, site_number
from drykernel.core.spans import Span, instruction_span, user_frame

TOKEN_BYTES = 8
_tokens = itertools.count(1)


class Watch:
    """What the stand-ins of one launch share. Once it has ended they check nothing."""

    def __init__(self, memory: Memory, origin: Span | None) -> None:
        self.memory = memory
        self.origin = origin
        self.running = False
        self.views: list[View] = []
        self._stand_ins: dict[int, tuple[object, object]] = {}
        self._originals: dict[int, tuple[object, object]] = {}
        self._sites: dict[tuple[int, int, str], tuple[int, object]] = {}

    def new_tokens(
        self, name: str, shape: tuple[int, ...], *, holds_rows: bool = False
    ) -> NDArray[np.uint64]:
        """Checked memory for a list; with several axes, for the innermost lists of a table."""
        tokens = np.zeros(
            shape, np.dtype(np.uint64, metadata={"python_list": True, "holds_rows": holds_rows})
        )
        region = self.memory.adopt(tokens.reshape(-1).view(np.uint8), name, "global", self.origin)
        region.known_as[name] = tokens
        self.views.append(region.view(tokens, name))
        return tokens

    def register(self, original: object, stand_in: object) -> None:
        # Both tables hold both objects, so that no id is used again.
        self._stand_ins.setdefault(id(original), (stand_in, original))
        self._originals[id(stand_in)] = (original, stand_in)

    def stand_in(self, value: object) -> Any:
        """What a kernel gets in place of `value`."""
        return self._stand_ins.get(id(value), (value,))[0]

    def stand_ins(self) -> list[Any]:
        return [stand_in for stand_in, _ in self._stand_ins.values()]

    def original(self, value: object) -> Any:
        if isinstance(value, StandIn):
            return value._original
        return self._originals.get(id(value), (value,))[0]

    def site(self, name: str, *, exact: bool = False) -> int:
        """The place where the kernel is touching `name` now. Sites are few, so rows share their table's."""
        name = name if exact else name.partition("[")[0]
        frame = user_frame(sys._getframe(2))
        if frame is None:
            return site_number(Site(self.origin, name))
        code = frame.f_code
        key = (id(code), frame.f_lasti, name)
        if key not in self._sites:
            self._sites[key] = (site_number(Site(instruction_span(code, frame.f_lasti), name)), code)
        return self._sites[key][0]


class StandIn:
    """Takes the place of a shared object during a launch, and passes for one in `isinstance`."""

    __slots__ = ("_name", "_original", "_watch")

    def __init__(self, watch: Watch, original: Any, name: str) -> None:
        self._watch = watch
        self._original = original
        self._name = name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._original)

    def __len__(self) -> int:
        return len(self._original)


class Slots:
    """The tokens of one list, or of one variable."""

    def __init__(self, watch: Watch, tokens: NDArray[np.uint64]) -> None:
        self._watch = watch
        self._tokens = tokens.reshape(-1)
        self._count = tokens.size
        self.address = address_of(tokens)

    @classmethod
    def new(cls, watch: Watch, name: str, shape: tuple[int, ...] = ()) -> Slots:
        return cls(watch, watch.new_tokens(name, shape))

    def read(self, name: str, position: int = 0) -> None:
        if self._watch.running and position < self._count:
            address = self.address + position * TOKEN_BYTES
            _native.gpu.thread.load(self._watch.site(name), address, TOKEN_BYTES, TOKEN_BYTES)

    def write(self, name: str, old: object, new: object, position: int = 0) -> None:
        if self._watch.running and position < self._count:
            token = int(self._tokens[position]) if _same(old, new) else next(_tokens)
            address, bits = self.address + position * TOKEN_BYTES, token.to_bytes(TOKEN_BYTES, sys.byteorder)
            _native.gpu.thread.store(self._watch.site(name), address, bits, TOKEN_BYTES, 0)
            self._tokens[position] = token


def _same(old: object, new: object) -> bool:
    try:
        return old is new or bool(old == new)
    except (TypeError, ValueError):  # Arrays have no single truth value.
        return False
