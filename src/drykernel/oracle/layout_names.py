"""Layouts as the command line spells them, such as `col-major`, `tile:32x32:16x16` or `shard:2x2+nz`."""

from __future__ import annotations

from drykernel.core.errors import InvalidInputError
from drykernel.oracle import layouts
from drykernel.oracle.formats import NumberFormat
from drykernel.oracle.layouts import Layout
from drykernel.oracle.shapes import Shape, parse_shape

FORMS = (
    "row-major, col-major, strided:S,S, padded:RxC, tile:HxW, tile:HxW:FACE, faces, nz, zn, zz, nz:C0, "
    "shard:RxC, shard:RxC+LAYOUT, interleaved:BANKS:PAGE, interleaved:BANKS:PAGE+LAYOUT"
)
_FRACTAL_ROW_BYTES = 32
_SYNONYMS = {
    "row": "rowmajor rows nd c",
    "col": "colmajor columnmajor column columns dn f fortran",
    "strided": "stride strides",
    "padded": "pad",
    "tile": "tiles tiled",
    "faces": "nfaces tilized",
    "nz": "fractalnz",
    "shard": "shards sharded",
}
_KINDS = {word: kind for kind, words in _SYNONYMS.items() for word in words.split()}


def parse_layout(spelling: str, shape: Shape, number: NumberFormat) -> Layout:
    outer, _, inner = spelling.strip().lower().partition("+")
    word, *arguments = outer.split(":")
    word = "".join(filter(str.isalnum, word))
    kind = _KINDS.get(word, word)

    def inside(part: Shape) -> Layout:
        return parse_layout(inner or "row-major", part, number)

    match kind, arguments, bool(inner):
        case "row", [], False:
            return layouts.row_major(shape)
        case "col", [], False:
            return layouts.column_major(shape)
        case "strided", [strides], False:
            return layouts.strided(shape, strides)
        case "padded", [to], False:
            return layouts.padded(shape, to)
        case "tile", [tile], False:
            return layouts.tiled(shape, tile)
        case "tile", [tile, face], False:
            return layouts.tiled(shape, tile, face)
        case "faces" | "tile", [], False:
            return layouts.tiled(shape, (32, 32), (16, 16))
        case "nz" | "zn" | "zz", [], False:
            return layouts.fractal(shape, kind, _FRACTAL_ROW_BYTES // number.dtype.itemsize)
        case "nz" | "zn" | "zz", [c0], False:
            return layouts.fractal(shape, kind, _number(c0, "C0"))
        case "shard", [cores], _:
            return layouts.sharded(shape, cores, inside)
        case "interleaved", [banks, page], _:
            return layouts.interleaved(
                inside(shape), _number(banks, "number of banks"), _number(page, "page")
            )
    raise InvalidInputError(f"cannot read the layout {spelling!r}; the forms are {FORMS}")


def _number(text: str, what: str) -> int:
    if not text.strip().isdecimal():
        raise InvalidInputError(f"the {what} is a whole number, not {text!r}")
    return parse_shape(text, what)[0]
