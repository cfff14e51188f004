"""Each cause is named when it is there, and none is when it is not."""

import ml_dtypes
import numpy as np
import pytest

import drykernel
from drykernel.oracle import layouts

RIGHT = np.random.default_rng(1).standard_normal((64, 96)).astype(np.float32)


def outcome(actual, expected=RIGHT, **options):
    (comparison,) = drykernel.compare(actual, expected, quiet=True, **options).comparisons
    assert not comparison
    return comparison


def with_part(index, values, base=RIGHT):
    changed = base.copy()
    changed[index] = values
    return changed


def swapped(first, second, base=RIGHT):
    return with_part(second, base[first], with_part(first, base[second], base))


def stored(layout):
    return layout.pack(RIGHT).reshape(RIGHT.shape)


s = np.s_
FAULTS = {
    "transposed: they lie in column-major": RIGHT.T.reshape(64, 96),
    "transposed: the expected ones lie": RIGHT.reshape(96, 64).T,
    "(--layout faces)": stored(layouts.tiled((64, 96), (32, 32), (16, 16))),
    "(--layout nz)": stored(layouts.fractal((64, 96), "nz", 8)),
    "each 32x32 tile is transposed": RIGHT.reshape(2, 32, 3, 32).transpose(0, 3, 2, 1).reshape(64, 96),
    "32x32 tiles are swapped: tile (0, 1) with tile (1, 2)": swapped(s[:32, 32:64], s[32:, 64:]),
    "shards (of 4) are swapped: rows 0-15 with rows 32-47": swapped(s[:16], s[32:48]),
    "shards (of 3) are swapped: columns 0-31 with columns 64-95": swapped(s[:, :32], s[:, 64:]),
    "rows are swapped: row 3 with row 9": swapped(3, 9),
    "hold another's values: those of rows 0-15 are in rows 16-31": with_part(s[16:32], RIGHT[:16]),
    "shifted by 3 elements towards the end, and wrap round": np.roll(RIGHT, 3),
    "shifted by 2 rows towards the start": np.vstack([RIGHT[2:], np.zeros((2, 96), np.float32)]),
    "shifted by 1 element towards the start within each row": np.pad(RIGHT[:, 1:], ((0, 0), (0, 1))),
    "the tail (rows 60-63) holds 0, as if never written": with_part(s[60:], 0),
    "the tail (elements 6000-6143 in row-major order) holds 0": with_part(
        np.unravel_index(np.arange(6000, 6144), (64, 96)), 0
    ),
    "the tile at rows 32-63, columns 0-31 holds nan, as if never": with_part(s[32:, :32], np.nan),
    "2 tiles of 32x32 (at (0, 0), (1, 2)) holds 0": with_part(s[32:, 64:], 0, with_part(s[:32, :32], 0)),
    "every element holds 0": np.zeros_like(RIGHT),
    "the values are scaled by 8": RIGHT * 8,
    "the values are scaled by 1/3": RIGHT / 3,
    "the values are negated": -RIGHT,
    "the wrong values are scaled by 2; all lie in rows 16-31": with_part(s[16:32], RIGHT[16:32] * 2),
    "too high by 0.5": RIGHT + 0.5,
    "rounded to float16": RIGHT.astype(np.float16).astype(np.float32),
    "rounded to bfloat16": RIGHT.astype(ml_dtypes.bfloat16).astype(np.float32),
    "cut to whole numbers": np.trunc(RIGHT),
    "opposite byte order": RIGHT.byteswap(),
    "the bytes are float16, not float32": np.pad(RIGHT.astype(np.float16).ravel(), (0, RIGHT.size)).view(
        np.float32
    ),
    "in reverse order": RIGHT[::-1, ::-1],
    "a permutation": np.random.default_rng(2).permutation(RIGHT.ravel()).reshape(64, 96),
    "the elements [1, 2] and [30, 7] are swapped": swapped((1, 2), (30, 7)),
    "all of columns 90-95 is wrong, and nothing else is": with_part(s[:, 90:], RIGHT[:, 90:] ** 2 + 9),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_names_the_cause(cause):
    assert cause in "".join(outcome(FAULTS[cause]).causes)


@pytest.mark.parametrize("cause", [cause for cause in FAULTS if "all of" not in cause])
def test_a_cause_that_leaves_one_failure_unexplained_is_not_offered(cause):
    spoiled = with_part((11, 51), 1234.5, FAULTS[cause].reshape(64, 96))
    assert cause not in "".join(outcome(spoiled).causes)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("options", [{}, {"atol": 1.0}])
def test_noise_has_no_cause(seed, options):
    random = np.random.default_rng(seed)
    places = random.random(RIGHT.shape) < [1, 0.5, 0.01, 0.002][seed % 4]
    noisy = np.where(places, RIGHT + 5 * random.standard_normal(RIGHT.shape), RIGHT).astype(np.float32)
    assert outcome(noisy, **options).causes == ()


def test_one_wrong_value_is_not_called_scaled():
    assert outcome(with_part((5, 5), RIGHT[5, 5] * 2)).causes == ()


def test_bfloat16_bytes_read_as_float16():
    actual = RIGHT.astype(ml_dtypes.bfloat16).view(np.float16)
    assert "bfloat16, not float16" in outcome(actual, RIGHT.astype(np.float16)).causes[0]


def test_a_flat_file_is_found_transposed():
    assert "transposed, if they are 64x96" in outcome(RIGHT.T.ravel(), RIGHT.ravel()).causes[0]


@pytest.mark.parametrize(
    ("actual", "cause"),
    [
        (np.arange(16).reshape(4, 4).T, "transposed"),
        (np.roll(np.arange(16), 1).reshape(4, 4), "shifted by 1 element"),
        (np.arange(16).reshape(4, 4) * 2, "scaled by 2"),
        (np.arange(16).reshape(4, 4) + 1, "too high by 1"),
        (np.arange(16).reshape(4, 4)[[2, 3, 0, 1]], "rows 0-1 with rows 2-3"),
    ],
)
def test_small_counting_data(actual, cause):
    assert cause in outcome(actual, np.arange(16).reshape(4, 4)).causes[0]


def test_a_layout_given_for_row_major_data_is_noticed():
    assert "if they are not read as column-major" in outcome(RIGHT.ravel(), layout="col-major").causes[0]


def test_causes_hold_across_pieces():
    expected = np.random.default_rng(3).standard_normal((1100, 1024)).astype(np.float16)
    assert "rows 0-274 with rows 825-1099" in outcome(swapped(s[:275], s[825:], expected), expected).causes[0]


def test_the_map_shows_where():
    assert outcome([[1, 2, 3], [4, 0, 9]], [[1, 2, 3], [4, 5, 6]]).map.splitlines()[1:] == [
        "row 0  ...",
        "row 1  .##",
    ]
    assert outcome(np.arange(200) % 190, np.arange(200)).map.splitlines()[-1] == "192  ########"
