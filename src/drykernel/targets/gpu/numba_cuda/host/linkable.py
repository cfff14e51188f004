"""Code for `link=`. A module may describe it and still run its other kernels; linking it is refused."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(eq=False)
class LinkableCode:
    data: object
    name: str | None = None
    setup_callback: Callable[..., object] | None = None
    teardown_callback: Callable[..., object] | None = None
    nrt: bool = False


KINDS: dict[str, type] = {
    "LinkableCode": LinkableCode,
    **{
        name: type(name, (LinkableCode,), {})
        for name in ("Archive", "CUSource", "Cubin", "Fatbin", "LTOIR", "Object", "PTXSource")
    },
}
