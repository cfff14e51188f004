"""Numba's configuration and warnings, and refusals of what is not modelled."""

from __future__ import annotations

import sys
import warnings

from drykernel.core.errors import DrykernelError, InvalidInputError, UnsupportedError
from drykernel.core.session import current_session
from drykernel.core.spans import Span, caller_span, user_frame


def setting(name: str, default: int) -> int:
    """A value of `numba.config`, which programs may change at any time."""
    return getattr(sys.modules.get("numba.core.config"), name, default)


def warn_of_performance(message: str) -> None:
    """Issue a `NumbaPerformanceWarning` at the user's line, unless those are switched off."""
    if setting("DISABLE_PERFORMANCE_WARNINGS", 0):
        return
    from numba.core.errors import NumbaPerformanceWarning

    frame, target, level = sys._getframe(), user_frame(), 1
    while target is not None and frame is not target and frame.f_back is not None:
        frame, level = frame.f_back, level + 1
    warnings.warn(NumbaPerformanceWarning(message), stacklevel=level)


def refuse(feature: str, span: Span | None = None) -> DrykernelError:
    """Record that the program needs a feature that is not modelled, and return the error for raising."""
    error = UnsupportedError(f"{feature} is not modelled", span or caller_span())
    try:
        return current_session().refuse(error)
    except InvalidInputError:
        return error
