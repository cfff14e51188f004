"""`drykernel compare` and `drykernel.compare`."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

import drykernel
from drykernel.cli.main import commands
from drykernel.oracle import layouts
from drykernel.oracle.formats import SPELLINGS, number_format

GRID = np.arange(1, 17, dtype=np.float32).reshape(4, 4)


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    GRID.tofile("grid.bin")
    np.save("grid.npy", GRID)
    return lambda line: CliRunner().invoke(commands, ["compare", *line.split()])


def kinds(*arguments, **options):
    return [finding.kind for finding in drykernel.compare(*arguments, quiet=True, **options).findings]


def test_the_report(compare, snapshot):
    wrong = GRID * 2
    wrong[0] = GRID[0]
    wrong.tofile("out.bin")
    result = compare("out.bin grid.bin --dtype FLOAT --shape 4X4 --json report.json")
    assert result.exit_code == 1
    snapshot(Path(__file__).with_name("compare_report.txt"), result.output)
    report = json.loads(Path("report.json").read_text())
    assert (report["verdict"], report["findings"][0]["kind"], report["findings"][0]["count"]) == (
        "faults",
        "mismatch",
        12,
    )
    (comparison,) = drykernel.Report.load("report.json").comparisons
    assert (comparison.mismatches, len(comparison.first), comparison.largest.index) == (12, 10, (3, 3))


def test_a_permutation_with_the_right_sum_fails():
    assert kinds([1, 2, 3, 4], [4, 1, 3, 2]) == ["mismatch"]


@pytest.mark.parametrize("name", [name for name in SPELLINGS if not name.startswith("bfp")])
def test_every_format_is_compared(name):
    values = np.array([0, 1, 1], number_format(name).dtype)
    assert kinds(values.tobytes(), values, dtype=name) == []
    assert kinds(values[::-1].tobytes(), values, dtype=name) == ["mismatch"]


def test_the_threshold_is_relative_to_the_expected_value():
    assert kinds([12.5], [10.0], atol=0.5, rtol=0.2) == []
    assert kinds([12.51], [10.0], atol=0.5, rtol=0.2) == ["mismatch"]
    assert kinds(np.float16([1.9]), np.float16([1]), tolerance="PTO") == []


@pytest.mark.parametrize(("first", "second"), [("i8", "i8"), ("u8", "u8"), ("i8", "u8"), ("i8", "f8")])
def test_large_integers_are_compared_exactly(first, second):
    assert kinds(np.array([2**62 + 1], first), np.array([2**62], second), tolerance="exact") == ["mismatch"]


def test_the_difference_of_integers_does_not_overflow():
    report = drykernel.compare(np.int8([127]), np.int8([-128]), quiet=True)
    assert report.comparisons[0].first[0].difference == 255


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_non_finite_values_pass_only_if_allowed_and_agreed(value, dtype):
    odd, plain = np.array([1, value], dtype), np.array([1, 2], dtype)
    assert kinds(odd, odd, atol=1e30) == ["non-finite"]
    assert kinds(odd, odd, allow_non_finite=True) == []
    assert kinds(odd, plain, allow_non_finite=True) == kinds(plain, odd, rtol=1) == ["non-finite"]


def test_json_has_no_bare_nan():
    json.loads(drykernel.compare([np.nan], [np.inf], quiet=True).to_json(), parse_constant=pytest.fail)


def test_only_valid_elements_are_judged(compare):
    spoiled = GRID.copy()
    spoiled[3] = np.nan
    spoiled.T.tofile("out.bin")
    GRID[:3].tofile("corner.bin")
    common = "--dtype float --shape 4x4 --layout col-major"
    assert compare(f"out.bin grid.bin {common}").exit_code == 1
    assert compare(f"out.bin grid.bin {common} --valid 3x4").exit_code == 0
    assert compare(f"out.bin corner.bin {common} --valid 3x4").exit_code == 0


def test_a_small_matrix_in_a_tile():
    layout = layouts.tiled("4x4", "32x32", "16x16")
    assert kinds(layout.pack(GRID, np.nan), GRID, layout=layout) == []
    assert kinds(layout.pack(GRID, np.nan), GRID, layout="faces") == []


def test_block_floats_get_one_step_of_the_expected_block():
    expected = np.random.default_rng(0).standard_normal((32, 64)).astype(np.float32)
    data = number_format("bfp8_b").encode(layouts.tiled("32x64", "32x32", "16x16").pack(expected))
    assert kinds(data.tobytes(), expected, dtype="bfp8_b") == []
    data[0], data[64:80] = 200, 0
    assert kinds(data.tobytes(), expected, dtype="bfp8_b") == ["mismatch"]


@pytest.mark.parametrize(
    "saved", [GRID.astype(">f4"), np.asfortranarray(GRID), GRID.astype(np.float64), GRID.ravel(), GRID[None]]
)
def test_npy_files_as_people_save_them(compare, saved):
    np.save("out.npy", saved)
    assert compare("out.npy grid.npy").exit_code == compare("grid.npy out.npy").exit_code == 0


@pytest.mark.parametrize("container", [ml_dtypes.bfloat16, np.uint16])
def test_bfloat16_in_npy(compare, container):
    np.save("out.npy", GRID.astype(ml_dtypes.bfloat16).view(container))
    assert compare("out.npy grid.npy --dtype bf16").exit_code == 0


def test_a_raw_file_takes_type_and_shape_from_the_other(compare):
    assert "4x4 float32" in compare("grid.bin grid.npy").output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("empty.bin empty.bin --dtype float", "empty.bin is empty"),
        ("empty.npy empty.npy", "empty.npy is empty"),
        ("missing.bin grid.npy", "cannot read missing.bin: no such file"),
        (". grid.npy", "is a directory"),
        ("cut.npy grid.npy", "cut.npy is truncated"),
        ("cut.bin grid.npy", "the file is truncated"),
        ("grid.bin grid.bin", "give --dtype"),
        ("grid.bin grid.bin --dtype half --shape 4x4", "would fit 8x4 float16; or 4x4 float32 or int32"),
        ("grid.bin grid.npy --dtype float17", "unknown dtype"),
        ("grid.npy grid.npy --dtype int32", "holds float32, not int32"),
        ("wide.npy grid.npy", "wide.npy is 2x8, not 4x4"),
        ("objects.npy grid.npy", "cannot be compared"),
        ("grid.bin grid.npy --valid 5x4", "does not lie within"),
        ("grid.bin grid.npy --shape 99999999999x99999999999", "would fit"),
        ("grid.bin grid.npy --atol nan", "finite"),
        ("grid.bin grid.npy --atol 1 --tolerance pto", "not both"),
        ("grid.bin grid.npy --json grid.npy", "is for data"),
    ],
)
def test_bad_input_is_refused(compare, line, message):
    Path("empty.bin").touch()
    Path("cut.npy").write_bytes(Path("grid.npy").read_bytes()[:-4])
    Path("cut.bin").write_bytes(GRID.tobytes()[:-3])
    for name, array in {
        "empty": GRID[:0],
        "wide": GRID.reshape(2, 8),
        "objects": GRID.astype(object),
    }.items():
        np.save(name, array)
    result = compare(line)
    assert result.exit_code == 2
    assert message in result.output


def test_the_function_raises_on_bad_input_and_is_false_on_a_mismatch():
    with pytest.raises(drykernel.InvalidInputError, match="empty"):
        drykernel.compare([], [])
    assert drykernel.compare([1], [1])
    assert not drykernel.compare([1], [2], quiet=True)


def test_an_enclosing_check_hears_of_it():
    with (
        pytest.raises(drykernel.FaultsFoundError, match=r"test_compare\.py.*mismatch"),
        drykernel.check(quiet=True),
    ):
        drykernel.compare([1], [2])


def test_memory_does_not_grow_with_the_files(compare):
    for name, value in (("zeros.bin", 0), ("ones.bin", 1)):
        np.full(1 << 24, value, np.int8).tofile(name)
    tracemalloc.start()
    try:
        assert "every element holds 0" in compare("zeros.bin ones.bin --dtype int8").output
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def test_numba_is_not_imported(compare):
    words = [sys.executable, "-X", "importtime", "-m", "drykernel", "compare", "grid.bin", "grid.npy"]
    assert "numba" not in subprocess.run(words, capture_output=True, text=True, check=True).stderr
