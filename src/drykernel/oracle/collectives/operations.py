"""A collective operation on ranks that each hold one array of the same shape."""

from __future__ import annotations

import math
import operator
import re
from dataclasses import dataclass
from typing import Any

from drykernel.core.errors import InvalidInputError
from drykernel.core.wording import counted
from drykernel.oracle.formats import NumberFormat, number_format
from drykernel.oracle.shapes import Shape, parse_shape, shape_text

OPS = ("all-reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast", "reduce", "gather", "scatter")
REDUCTIONS = ("sum", "max", "min", "prod")
REDUCING = ("all-reduce", "reduce-scatter", "reduce")
ROOTED = ("broadcast", "reduce", "gather", "scatter")
SCATTERING = ("reduce-scatter", "scatter")
MAX_RANKS = 1 << 16

_VENDOR_PREFIX = re.compile(r"^(?:mpi|nccl|hccl|reduceop)")
_OP_NAMES = {op.replace("-", ""): op for op in OPS} | {"bcast": "broadcast", "all2all": "all-to-all"}
_REDUCTION_NAMES = {name: name for name in REDUCTIONS} | {"add": "sum", "product": "prod", "mul": "prod"}


def folded(name: object) -> str:
    """`ReduceScatter`, `reduce_scatter` and `reduce-scatter` are one name."""
    return re.sub(r"[\W_]+", "", str(name).lower())


def known_op(name: object) -> str | None:
    return _OP_NAMES.get(_VENDOR_PREFIX.sub("", folded(name)))


def known_reduction(name: object) -> str | None:
    return _REDUCTION_NAMES.get(_VENDOR_PREFIX.sub("", folded(name)).removeprefix("reduce"))


def parse_op(name: object) -> str:
    if (op := known_op(name)) is None:
        raise InvalidInputError(f"unknown collective {name!r}; the collectives are {', '.join(OPS)}")
    return op


def parse_reduction(name: object) -> str:
    if (reduction := known_reduction(name)) is None:
        raise InvalidInputError(f"unknown reduction {name!r}; the reductions are {', '.join(REDUCTIONS)}")
    return reduction


def whole_number(value: Any, what: str) -> int:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    try:
        if not isinstance(value, bool):
            return int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        pass
    raise InvalidInputError(f"{what} must be a whole number, not {value!r}")


@dataclass(frozen=True)
class Collective:
    """The first axis of `shape` makes the rows, which scattering splits."""

    op: str
    ranks: int
    shape: Shape
    number: NumberFormat
    root: int = 0
    reduce: str = "sum"
    tile: Shape | None = None
    """Shares are tiles of this height and width, dealt round-robin, instead of rows."""

    @classmethod
    def parse(
        cls,
        op: Any,
        ranks: Any,
        shape: Any,
        dtype: Any,
        root: Any = None,
        reduce: Any = None,
        tile: Any = None,
    ) -> Collective:
        collective = cls(
            parse_op(op),
            whole_number(ranks, "the number of ranks"),
            parse_shape(shape),
            number_format(dtype),
            0 if root is None else whole_number(root, "the root"),
            "sum" if reduce is None else parse_reduction(reduce),
            None if tile is None else parse_shape(tile, "tile"),
        )
        collective._check()
        return collective

    def _check(self) -> None:
        if not 1 <= self.ranks <= MAX_RANKS:
            raise InvalidInputError(f"the number of ranks is {self.ranks}; it must be 1 to {MAX_RANKS:,}")
        if not 0 <= self.root < self.ranks:
            raise InvalidInputError(f"the root is {self.root}, but the ranks are 0 to {self.ranks - 1}")
        if self.number.block_bits or self.number.name == "bool":
            raise InvalidInputError(f"a collective takes floats or integers, not {self.number}")
        if self.tile is not None and len(self.tile) != 2:
            raise InvalidInputError(f"the tile is {shape_text(self.tile)}; give its height and width, as HxW")
        if self.tile is not None and self.op not in ("all-reduce", *SCATTERING):
            raise InvalidInputError(f"{self.op} deals no tiles; reduce-scatter, scatter and all-reduce do")

    def refuse_unused(self) -> None:
        """Options that would change nothing show a misunderstanding, unless they are the defaults."""
        if self.root and self.op not in ROOTED:
            raise InvalidInputError(f"{self.op} has no root; {', '.join(ROOTED)} have one")
        if self.reduce != "sum" and self.op not in REDUCING:
            raise InvalidInputError(f"{self.op} reduces nothing; {', '.join(REDUCING)} do")

    @property
    def rows(self) -> int:
        return self.shape[0]

    @property
    def columns(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rounds(self) -> bool:
        """Whether honest reductions of the same inputs can differ."""
        return self.number.is_float and self.reduce in ("sum", "prod") and self.ranks > 1

    def __str__(self) -> str:
        details = [self.reduce] * (self.op in REDUCING) + [f"root {self.root}"] * (self.op in ROOTED)
        details += [f"{shape_text(self.tile)} tiles"] if self.tile else []
        name = f"{self.op} ({', '.join(details)})" if details else self.op
        return f"{name} on {counted(self.ranks, 'rank')} of {shape_text(self.shape)} {self.number}"
