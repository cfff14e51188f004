"""What rewritten code calls: one `Place` for each operator, subscript, call and test of the source."""

from __future__ import annotations

import builtins
import enum
import itertools
import operator
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import numpy as np
from numba.core import types

from drykernel.core.memory import address_of
from drykernel.core.spans import Span
from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.interpreter import calls, debugger, memory, methods, operations
from drykernel.targets.gpu.numba_cuda.interpreter.arithmetic import DIVISIONS, Product, apply, cast, fused
from drykernel.targets.gpu.numba_cuda.interpreter.bridge import Trapped
from drykernel.targets.gpu.numba_cuda.interpreter.compiled import NotScalarError
from drykernel.targets.gpu.numba_cuda.interpreter.threads import Spot
from drykernel.targets.gpu.numba_cuda.interpreter.values import (
    Record,
    Undefined,
    Vector,
    computed,
    normalized,
    split,
    tainted,
    type_of,
)
from drykernel.targets.gpu.numba_cuda.intrinsics import Dim3Register, Operation, Register
from drykernel.targets.gpu.numba_cuda.library.types import as_dtype
from drykernel.targets.gpu.watched.loops import Path

_DECLARING = ("shared.array", "local.array")


class Place(Spot):
    """`detail` is what the rewriter knew of the expression; each method says how it takes it."""

    def __init__(
        self, span: Span, function_name: str, debug: bool, name: str = "", detail: Any = None
    ) -> None:
        super().__init__(span, name, function_name)
        self._debug = debug
        self._detail = detail

    def constant(self) -> Any:
        return self._detail

    def register(self) -> Any:
        return operations.register(self._detail)

    def cast(self, value: Any) -> Any:
        return cast(value, self._detail)

    def truth(self, value: Any) -> bool:
        if type(value) is bool:
            return value
        if isinstance(value, np.ndarray):
            value = methods.call_method("item", self, value)
        if type(value) is Undefined:
            value = self.used(value, Use.BRANCH) if self.is_users else value.value
        return bool(value)

    # Operators. The detail is the operator.

    def operate(self, *operands: Any) -> Any:
        operation = self._detail
        if self._debug and operation in DIVISIONS and not split(operands[1])[0]:
            self.trap(ZeroDivisionError, _zero_division_message(operation, *operands))
        try:
            return apply(operation, *operands)
        except Trapped as trapped:
            self.trap(*trapped.args)
        except NotScalarError as error:
            self.refuse(f"{error} here")

    def update(self, old: Any, operand: Any) -> Any:
        """`old += operand`, which changes an array in place."""
        if isinstance(old, np.ndarray):
            return methods.elementwise(self, self._detail, (old, operand), (old,))
        return self.operate(old, operand)

    def product(self, x: Any, y: Any) -> Any:
        """The detail says whether both are constants, whose product is folded unless one is converted."""
        if isinstance(x, np.ndarray):
            return methods.elementwise(self, operator.mul, (x, y), (x,))
        value = apply(operator.mul, x, y)
        return value if self._detail and type(x) is type(y) else Product(value, x, y)

    def rounded(self, product: Any) -> Any:
        return product.value if type(product) is Product else product

    def fused(self, left: Any, right: Any) -> Any:
        if isinstance(left, np.ndarray):
            return self.update(left, self.rounded(right))
        return fused(self._detail, left, right)

    def contains(self, value: Any, holder: Any) -> Any:
        """The detail is True for `in`, False for `not in`."""
        if isinstance(holder, methods.Range):
            number, taint = split(value)
            return computed((number in holder.numbers) == self._detail, taint)
        answer, taint = split(
            tuple(apply(operator.eq, each, value) for each in methods.iterate(self, holder))
        )
        return computed(any(answer) == self._detail, taint)

    # Memory

    def item(self, holder: Any, index: Any) -> Any:
        if type(holder) is np.ndarray:
            return memory.get_item(self, holder, index)
        if isinstance(holder, Record):
            return memory.get_field(self, holder, _field_name(holder, index))
        if isinstance(holder, methods.Flat):
            return memory.load(self, holder.element(self, index, is_write=False))
        if isinstance(index, str):
            return holder[index]
        if not isinstance(holder, tuple | str):
            self.refuse(f"a subscript of `{self.name}`, which is no array, record or tuple")
        try:
            return holder[memory.subscript(self, index)]
        except IndexError:
            self.trap(IndexError, "tuple index out of range")

    def into(self, holder: Any) -> Target:
        return Target(self, holder)

    def attribute(self, owner: Any, name: str) -> Any:
        if type(owner) is np.ndarray:
            known = methods.array_attribute(owner, name)
            return calls.overloaded_attribute(self, owner, name) if known is None else known
        if isinstance(owner, tuple | Vector) and hasattr(owner, name) and not callable(getattr(owner, name)):
            return getattr(owner, name)
        if isinstance(owner, Record) and hasattr(owner, name):
            return memory.get_field(self, owner, name)
        if isinstance(owner, operations.GridGroup):
            return methods.Method(operations.grid_sync)
        if isinstance(owner, methods.Range):
            return cast(getattr(owner.numbers, name), owner.kind)
        bare, taint = split(owner)
        if isinstance(bare, int | float | complex | np.number) and not isinstance(bare, enum.Enum):
            return self._number_attribute(bare, taint, name)
        if isinstance(owner, tuple | str) or not hasattr(owner, name):
            return calls.overloaded_attribute(self, owner, name)
        value = normalized(getattr(owner, name))
        return operations.register(value.name) if isinstance(value, Register | Dim3Register) else value

    def _number_attribute(self, number: Any, taint: int, name: str) -> Any:
        if name == "view":

            def view(spot: Spot, dtype: Any) -> Any:
                target = as_dtype(dtype) if isinstance(dtype, types.Type) else dtype
                return computed(normalized(np.array(number).view(target)[()]), taint)

            return methods.Method(view)
        if name in ("conjugate", "item"):
            return methods.Method(
                lambda spot: tainted(number if name == "item" else number.conjugate(), taint)
            )
        if name not in ("real", "imag"):
            return calls.overloaded_attribute(self, tainted(number, taint), name)
        return tainted(normalized(getattr(number, name)), taint)

    def iterate(self, source: Any) -> Iterator[Any]:
        """The detail is the nesting of the tuples that each item is assigned to."""
        items = methods.iterate(self, source)
        return items if self._detail is None else map(self.unpack, items)

    def unpack(self, value: Any) -> Any:
        return self._unpacked(value, self._detail)

    def _unpacked(self, value: Any, nesting: Any) -> Any:
        if nesting is None:
            return value
        parts = tuple(methods.iterate(self, value))
        if len(parts) != len(nesting):
            self.trap(ValueError)
        return tuple(map(self._unpacked, parts, nesting))

    # Calls

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        """The detail is the variable that gets the result, the arguments as spelt, and `constants`."""
        if self._detail is not None:
            self._choose_name(function, arguments)
        try:
            return calls.call(self, function, arguments, options)
        except Trapped as trapped:
            self.trap(*trapped.args)
        except NotScalarError as error:
            self.refuse(f"{error} here")

    def _choose_name(self, function: Any, arguments: tuple[Any, ...]) -> None:
        (target, spellings, self.constants), self._detail = self._detail, None
        if isinstance(function, Operation) and function.name in _DECLARING:
            self.name = target
        elif not isinstance(function, methods.Method):
            arrays = (
                name for name, each in zip(spellings, arguments, strict=False) if type(each) is np.ndarray
            )
            self.name = next(arrays, "")

    def fail(self, error: Any, *arguments: Any) -> NoReturn:
        if isinstance(error, BaseException):
            self.trap(type(error), *error.args)
        self.trap(error, *arguments)

    def debugger(self) -> Callable[[], None]:
        return debugger.start_debugger if debugger.wants_default_debugger() else builtins.breakpoint


class Target:
    """Lets `holder[index] = value` stay an assignment."""

    __slots__ = ("_holder", "_place")

    def __init__(self, place: Place, holder: Any) -> None:
        self._place = place
        self._holder = holder

    def __setitem__(self, index: Any, value: Any) -> None:
        place, holder = self._place, self._holder
        if isinstance(holder, Record):
            memory.assign(place, memory.field_of(holder, _field_name(holder, index)), value)
        elif isinstance(holder, methods.Flat):
            memory.store(place, holder.element(place, index, is_write=True), value)
        elif isinstance(holder, np.ndarray):
            memory.set_item(place, holder, index, value)
        else:
            place.refuse(f"an assignment into a value of type {type(holder).__name__}")


def _field_name(record: Record, key: Any) -> str:
    return key if isinstance(key, str) else str((record._memory.dtype.names or ())[key])


def _zero_division_message(operation: Any, *operands: Any) -> str:
    is_whole = all(isinstance(type_of(each), types.Integer | types.Boolean) for each in operands)
    what = "modulo by zero" if operation is operator.mod else "division by zero"
    return f"integer {what}" if is_whole and operation is not operator.truediv else what


def loop_state(frame: FrameType, paths: tuple[Path, ...]) -> object:
    variables = frame.f_locals
    return [_state(variables.get(path[0])) for path in paths]


def _state(value: Any) -> object:
    if isinstance(value, Record):
        value = value._memory
    if isinstance(value, np.ndarray):
        return address_of(value), value.shape, value.strides
    if isinstance(value, tuple):
        return [_state(part) for part in value]
    if isinstance(value, Iterator):
        return next(_fresh)  # Its position cannot be read.
    return value.value if type(value) is Undefined else value


_fresh = itertools.count()
