"""The operations that pass through the unpacker and the matrix unit, and the init that each needs.

An init programs the unpack thread and the math thread separately, and an operation runs whatever
they hold. Operations that program a thread alike can stand in for each other there.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

SRC_A, SRC_B = 0, 1
SOURCE_NAMES = ("SrcA", "SrcB")


@dataclass(frozen=True, slots=True)
class Operation:
    call: str
    init: str
    unpack_program: str
    math_program: str
    sources: tuple[int, ...] = (SRC_A,)
    """The register that each operand is unpacked to."""
    either_source: bool = False
    """Releases of Metalium differ on the registers, so formats that are swapped pass too."""
    function: str = ""
    """Of an element-wise operation or a reduction; empty if the data only moves."""
    axis: str = ""
    """Of a broadcast or a reduction."""
    reused: int | None = None
    """The operand that comes from Dst."""


_AXES = {"row": "rows", "column": "cols", "scalar": "scalar"}
_BOTH = (SRC_A, SRC_B)


def _rows() -> Iterator[tuple[str, Operation]]:
    yield "copy", Operation("copy_tile", "copy_tile_init", "copy", "copy")
    yield "transpose", Operation("transpose_tile", "transpose_init", "transpose", "copy")
    yield "tilize", Operation("tilize_block", "tilize_init", "tilize", "copy")
    yield "untilize", Operation("untilize_block", "untilize_init", "untilize", "copy")
    yield (
        "matmul",
        Operation("matmul_tiles", "mm_init_short", "matmul", "matmul", (SRC_B, SRC_A), function="mul"),
    )
    for axis in _AXES:
        name = f"spread_{axis}"
        yield name, Operation("unary_bcast", "unary_bcast_init", name, name, either_source=True, axis=axis)
        for pool in ("sum", "max"):
            name, swaps = f"reduce_{pool}_{axis}", (pool, axis) == ("sum", "row")
            yield name, Operation("reduce_tile", "reduce_init", "reduce", "reduce", _BOTH, swaps, pool, axis)
    for function in ("add", "sub", "mul"):
        call = f"{function}_tiles"
        yield function, Operation(call, f"{call}_init", "pair", function, _BOTH, function=function)
        for axis, spelled in _AXES.items():
            name, init = f"{function}_{axis}", f"{function}_bcast_{spelled}_init"
            yield name, Operation(f"{call}_bcast_{spelled}", init, axis, name, _BOTH, False, function, axis)
        for reused, letter in enumerate("ab"):
            name, stem = f"{function}_reuse_{letter}", f"{function}_reuse_dest"
            programs = (f"reuse_{letter}", function)
            yield (
                name,
                Operation(
                    f"{stem}_tiles", f"{stem}_init", *programs, (1 - reused,), True, function, "", reused
                ),
            )


OPERATIONS: dict[str, Operation] = dict(_rows())

NEWER_SPELLINGS = {
    "copy_tile_init": "copy_init",
    "mm_init_short": "matmul_init",
    "add_tiles_init": "add_init",
    "sub_tiles_init": "sub_init",
    "mul_tiles_init": "mul_init",
}
