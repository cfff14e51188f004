"""Turns Numba's long, nested compile errors into one sentence at the user's line."""

from __future__ import annotations

import re
from collections import deque
from types import FunctionType

from numba.core import errors

from drykernel.core.errors import DrykernelError, InvalidInputError
from drykernel.core.spans import Span, is_user_file
from drykernel.targets.gpu.numba_cuda.host.settings import refuse, setting

COMPILE_ERRORS = (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError, ImportError)

_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline \(step: .*\)\n")
_CALL = re.compile(r"No implementation of function (.*) found for signature:\s*>>> (.*)")
_REASON = re.compile(r"raised a specific error:\n\s*\w+: +(?:Failed in \w+ mode pipeline.*\n\s*)?(.*)")
_OPERATORS = {
    "getitem": "reading an element",
    "setitem": "assigning to an element",
    "static_getitem": "reading an element",
}
_NEEDS_RUNTIME = ("device code cannot allocate", "a device function can return an array only")
# What Numba says, and what to say instead.
_KNOWN = (
    (r"device code cannot allocate.*", r"\g<0>"),
    (
        r"Only accept returning of array",
        "a device function can return an array only if it is one of its arguments",
    ),
    (
        r"_pytest\.assertion|@pytest_ar",
        "pytest has rewritten this `assert`: move the kernel out of the test file, or use `raise`",
    ),
    (
        r"Untyped global name '(\w+)': Cannot determine Numba type of <class 'function'>",
        r"`\1` is a plain Python function: decorate it with @cuda.jit(device=True)",
    ),
    (
        r"Cannot modify readonly array",
        "the array is read-only, as is any host array that is a global: pass it as an argument",
    ),
    (r"Cannot bind .* to signature '(.*)' due to \"TypeError: (.*)\"", r"the call does not fit \1: \2"),
    (r"is required for linear algebra", "NumPy's linear algebra is not available in device code"),
    (
        r"Unknown attribute '(\w+)' of type Module\(<module 'numpy.random'",
        r"np.random.\1 is not available in device code: use numba.cuda.random",
    ),
)


class KernelTypingError(errors.TypingError, InvalidInputError):
    """A kernel that does not compile. `str()` has all that Numba said; `message` is the gist."""

    def __init__(self, message: str, span: Span | None, details: str = "") -> None:
        where = "" if span is None else f'\nFile "{span.file}", line {span.line}'
        errors.TypingError.__init__(self, f"{message}{where}\n\n{details}".rstrip(), highlighting=False)
        self.message, self.span, self._details = message, span, details

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.span, self._details)


_recent: deque[tuple[str, str, Span]] = deque(maxlen=32)
"""The failures of the user's functions, innermost first, as (text, function, place)."""


def remember(error: Exception, function: FunctionType) -> None:
    """Numba wraps a callee's error in the caller's, and loses its place in doing so."""
    _recent.append((_plain(error), function.__name__, _place(error, function)))


def explain(error: Exception, function: FunctionType) -> DrykernelError:
    details = _plain(error)
    text, name, span = details, function.__name__, _place(error, function)
    squeezed = "".join(details.split())
    for failure in _recent:
        if "".join(failure[0].split()) in squeezed:
            text, name, span = failure
            break
    _recent.clear()
    gist = _gist(text)
    if setting("CUDA_ENABLE_NRT", 0) and gist.startswith(_NEEDS_RUNTIME):
        return refuse("allocating memory in a kernel, which `CUDA_ENABLE_NRT` allows,", span)
    return KernelTypingError(f"`{name}` does not compile: {gist}", span, details)


def _plain(error: Exception) -> str:
    return _PREAMBLE.sub("", _COLOR.sub("", str(error)))


def _place(error: Exception, function: FunctionType) -> Span:
    code = function.__code__
    loc = getattr(error, "loc", None)
    if loc is not None and is_user_file(loc.filename) and loc.line > 0:
        return getattr(loc, "span", None) or Span(loc.filename, loc.line)
    # Errors from lowering name their place only in their text.
    mention = re.search(rf"{re.escape(code.co_filename)} \((\d+)", _plain(error))
    return Span(code.co_filename, int(mention[1]) if mention else code.co_firstlineno)


def _gist(text: str) -> str:
    for pattern, wording in _KNOWN:
        if match := re.search(pattern, text):
            return match.expand(wording)
    call = _CALL.search(text)
    if call is None:
        first = " ".join(text.strip().split("\n\n")[0].split("\nDuring:")[0].split())
        return re.sub(r"(type )?Module\(<module '([\w.]+)'.*?>\)", r"module \2", _without_literals(first))
    reasons = [reason for reason in _REASON.findall(text) if "No implementation" not in reason]
    if reasons and "cuda." in call[1]:
        return str(reasons[0]).strip()
    name, _, arguments = call[2].partition("(")
    summary = f"{_OPERATORS.get(name, f'`{name}`')} is not defined for ({_without_literals(arguments[:-1])})"
    if name in _OPERATORS and "Unsupported array index type float" in text:
        return f"{summary}: an index must be an integer, and `/` gives a float where `//` does not"
    return f"{summary}: {reasons[0].strip()}" if reasons else summary


def _without_literals(text: str) -> str:
    return re.sub(r"Literal\[(\w+)\]\(.*?\)", r"\1", text)
