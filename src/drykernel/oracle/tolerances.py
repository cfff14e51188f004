"""How far a value may lie from the expected one: `|actual - expected| <= atol + rtol * |expected|`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from drykernel.core.errors import InvalidInputError
from drykernel.oracle.formats import NumberFormat

PRESETS = ("default", "exact", "pto")

# (atol, rtol). Those of torch.testing.assert_close, which demands equality of every other type.
_DEFAULT = {
    "float64": (1e-7, 1e-7),
    "float32": (1e-5, 1.3e-6),
    "float16": (1e-5, 1e-3),
    "bfloat16": (1e-5, 1.6e-2),
}
_PTO = {"float32": (1e-5, 1e-4), "float16": (1.0, 0.01)}


@dataclass(frozen=True)
class Tolerance:
    atol: float = 0.0
    rtol: float = 0.0
    origin: str = ""
    """Where it comes from, such as "the default for float16"."""
    varies: bool = False
    """Each element has a threshold of its own, which `origin` describes."""

    def __post_init__(self) -> None:
        for name, value in (("atol", self.atol), ("rtol", self.rtol)):
            if not (math.isfinite(value) and value >= 0):
                raise InvalidInputError(f"{name} is {value}; it must be a finite number, 0 or more")

    @property
    def is_exact(self) -> bool:
        return self.atol == 0 and self.rtol == 0

    def __str__(self) -> str:
        if self.varies:
            return self.origin
        text = "exact" if self.is_exact else f"atol {self.atol:g}, rtol {self.rtol:g}"
        return f"{text} ({self.origin})" if self.origin else text


EXACT = Tolerance()


def choose_tolerance(
    number: NumberFormat, atol: float | None = None, rtol: float | None = None, preset: str | None = None
) -> Tolerance:
    """What the user asked for, or else the default. Of `atol` and `rtol`, one left out is 0."""
    if atol is not None or rtol is not None:
        if preset is not None:
            raise InvalidInputError("give either a tolerance preset, or atol and rtol, not both")
        return Tolerance(atol or 0.0, rtol or 0.0)
    name = "default" if preset is None else preset.strip().lower()
    if name not in PRESETS:
        raise InvalidInputError(f"unknown tolerance preset {preset!r}; the presets are {', '.join(PRESETS)}")
    if name == "exact" or not number.is_float:
        return EXACT
    if name == "default":
        return Tolerance(*_DEFAULT.get(number.name, (0.0, 0.0)), f"the default for {number}")
    if number.name not in _PTO:
        raise InvalidInputError(f"the preset pto has no tolerance for {number}; give atol and rtol")
    return Tolerance(*_PTO[number.name], f"preset pto for {number}")
