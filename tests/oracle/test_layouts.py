"""Layouts, partitions and budgets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drykernel import InvalidInputError
from drykernel.oracle import layouts
from drykernel.oracle.formats import number_format
from drykernel.oracle.layout_names import parse_layout
from drykernel.oracle.partitions import budget, ceil_div, check_coverage, deal, split, split_ceil

SPELLINGS = [
    *("row-major", "Col_Major", "padded:50x60", "strided:100,2", "strided:1,64", "tile:4x8", "tile:8x8:2x4"),
    *("faces", "nz", "zn", "zz", "nz:4", "shard:3", "shard:1x4", "shard:3x2+col-major", "shard:2x2+tile:4x4"),
    *("interleaved:3:5", "interleaved:4:16+tile:4x4"),
]


@settings(max_examples=200, deadline=None, database=None)
@given(st.sampled_from(SPELLINGS), st.integers(1, 50), st.integers(1, 50), st.data())
def test_layouts_round_trip(spelling, rows, columns, data):
    corner = data.draw(st.integers(1, rows)), data.draw(st.integers(1, columns))
    layout = parse_layout(spelling, (rows, columns), number_format("half")).valid(corner)
    numbers = np.arange(layout.count).reshape(corner)
    storage = layout.pack(numbers, fill=layouts.PADDING)
    assert np.array_equal(layout.unpack(storage), numbers)
    assert np.array_equal(layout.numbers(np.arange(layout.size)), storage)
    last = corner[0] - 1, corner[1] - 1
    assert layout.index(layout.position(*last)) == last
    assert not layout.is_plain or np.array_equal(storage[: layout.count], numbers.ravel())


def test_column_major_packing():
    assert layouts.column_major("2x4").pack([[1, 2, 3, 4], [5, 6, 7, 8]]).tolist() == [1, 5, 2, 6, 3, 7, 4, 8]


def test_a_tile_is_four_row_major_faces():
    values = np.arange(2 * 64 * 96).reshape(2, 64, 96)
    by_hand = values.reshape(2, 2, 2, 16, 3, 2, 16).transpose(0, 1, 4, 2, 5, 3, 6).ravel()
    assert np.array_equal(layouts.tiled(values.shape, "32x32", "16x16").pack(values), by_hand)


@pytest.mark.parametrize(("dtype", "c0"), [("half", 16), ("float", 8), ("int8_t", 32)])
def test_fractals_follow_their_formulas(dtype, c0):
    rows, cols = 64, 96
    r, c = np.divmod(np.arange(rows * cols), cols)
    formulas = {
        "nz": c // c0 * rows * c0 + r * c0 + c % c0,
        "zn": r // c0 * cols * c0 + c * c0 + r % c0,
        "zz": r // 16 * 16 * cols + c // c0 * 16 * c0 + r % 16 * c0 + c % c0,
    }
    for name, positions in formulas.items():
        layout = parse_layout(name, (rows, cols), number_format(dtype))
        assert np.array_equal(layout.positions(r * cols + c), positions)


def test_a_shard_knows_its_core():
    layout = layouts.sharded("10x2", 3)
    assert [layout.home(row, 1) for row in (3, 4, 9)] == [(0, 7), (1, 1), (2, 5)]


def test_pages_are_dealt_to_banks():
    layout = layouts.interleaved(layouts.row_major(6), banks=2, page=2)
    assert layout.pack([1, 2, 3, 4, 5, 6]).tolist() == [1, 2, 5, 6, 3, 4, 0, 0]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("strided:2,1", "overlaps"),
        ("tile:4x4:3x3", "do not fill"),
        ("padded:2x2", "does not lie within"),
        ("shard:0", "no elements"),
        ("diagonal", "the forms are"),
    ],
)
def test_impossible_layouts_are_refused(spelling, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_layout(spelling, (4, 4), number_format("half"))


def test_splits():
    assert [(share.start, len(share)) for share in split(10, 3)] == [(0, 4), (4, 3), (7, 3)]
    assert split(5, 1) == [range(5)]
    assert list(map(len, split(2, 3))) == [1, 1, 0]
    assert list(map(len, split_ceil(10, 3))) == [4, 4, 2]
    assert [ceil_div(items, 4) for items in (0, 8, 9)] == [0, 2, 3]
    with pytest.raises(InvalidInputError, match="at least 1"):
        split(4, 0)


@settings(deadline=None, database=None)
@given(st.integers(0, 60), st.integers(1, 12), st.sampled_from([split, split_ceil, deal]))
def test_every_split_covers_each_item_once(items, parts, splitter):
    assert check_coverage(items, splitter(items, parts))


def test_coverage_names_gaps_and_overlaps():
    coverage = check_coverage(10, [range(4), range(3, 6), [8, 9, 10]])
    assert not coverage
    assert coverage.problems(share="core") == [
        "gap: no core has items 6-7",
        "overlap: core 0 and core 1 have item 3",
        "out of range: item 10 of core 2",
    ]


def test_budgets():
    assert not budget(6, [3, 2, 2])
    assert str(budget(6, [3, 2, 2], unit="slot")) == "3 + 2 + 2 = 7 slots do not fit in 6: 1 too many"
    assert budget(7, [3, 2, 2])
    assert budget(64, {"a": 1, "b": 33}, alignment=32).spare == -32
