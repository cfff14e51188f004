"""Makes `ttnn` ours for a while, whatever is installed or already imported."""

from __future__ import annotations

from contextlib import AbstractContextManager

from drykernel.core.standins import PackageStandIn

_STAND_IN = PackageStandIn("ttnn", modules={"ttnn": f"{__package__}.api"})


def installed() -> AbstractContextManager[None]:
    return _STAND_IN
