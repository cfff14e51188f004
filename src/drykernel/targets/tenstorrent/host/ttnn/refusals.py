"""How the stand-in says that it lacks something."""

from __future__ import annotations

from typing import Any, NoReturn

from drykernel.core.errors import UnsupportedError
from drykernel.core.session import current_session
from drykernel.core.spans import caller_span
from drykernel.core.standins import UnsupportedAttributeError


def refuse(feature: str) -> NoReturn:
    raise current_session().refuse(UnsupportedError(f"{feature} is not modelled"))


def refuse_options(call: str, **options: object) -> None:
    """For arguments of the vendor's call that are modelled only when they are left out."""
    for name, value in options.items():
        if value:
            refuse(f"`{name}` of `ttnn.{call}`")


def missing(owner: str, name: str) -> AttributeError:
    if name.startswith("_"):
        return AttributeError(f"{owner} has no attribute {name!r}")
    message = (
        f"`{owner}.{name}` is not modelled\nof ttnn's operations only `generic_op` is; use NumPy or PyTorch"
    )
    return UnsupportedAttributeError(
        message if owner == "ttnn" else message.partition("\n")[0], caller_span()
    )


class Partial:
    """A class of the vendor's with more members than ours has."""

    def __getattr__(self, name: str) -> Any:
        raise missing(f"ttnn.{type(self).__name__}", name)
