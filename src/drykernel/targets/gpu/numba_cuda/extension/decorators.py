"""The decorators of `numba.cuda.extending`: those of Numba, with the device as their default target."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numba.core import extending

from drykernel.targets.gpu.numba_cuda.dispatcher import Dispatcher

overload = functools.partial(extending.overload, target="cuda")
overload_attribute = functools.partial(extending.overload_attribute, target="cuda")
overload_method = functools.partial(extending.overload_method, target="cuda")
overload_classmethod = functools.partial(extending.overload_classmethod, target="cuda")


def intrinsic(definition: Callable[..., Any] | None = None, **options: Any) -> Any:
    decorate = extending.intrinsic(**{"target": "cuda", **options})
    return decorate if definition is None else decorate(definition)


def is_jitted(function: object) -> bool:
    return isinstance(function, Dispatcher)
