"""What `golden` writes, and what it leaves alone."""

import os
from pathlib import Path

import numpy as np
import pytest

import drykernel
from drykernel import InvalidInputError
from drykernel.oracle.collectives.operations import OPS, REDUCTIONS, ROOTED

STORED = Path(__file__).parent / "stored_set"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("shape", [(10, 33), (2, 450), (7,), (5, 2, 3)], ids=str)
@pytest.mark.parametrize("op", OPS)
def test_each_collective_gives_the_obvious_result(case, small_windows, op, shape):
    made = case(op, 3, shape, "int32", **({"root": 1} if op in ROOTED else {}))
    for golden, right in zip(made.set.goldens, made.right, strict=True):
        assert (golden is None and right is None) or np.array_equal(golden, right)
    assert made.verify(made.right)
    made.right[1].flat[-1] ^= 1
    (finding,) = made.verify(made.right).errors
    assert finding.message.startswith("1 of") and "rank1_output.bin" in finding.message


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "bfloat16"])
def test_float_inputs_are_those_of_the_usual_script(case, small_windows, monkeypatch, dtype, native):
    if not native:
        monkeypatch.setattr("drykernel.oracle.collectives.inputs._native_stream_is_numpys", lambda: False)
    made = case(ranks=3, shape=(37, 19), dtype=dtype)
    np.random.seed(42)
    for values in made.inputs:
        assert values.tobytes() == np.random.randn(37, 19).astype(dtype).tobytes()


def test_a_float16_sum_is_rounded_once(case):
    made = case()
    assert np.array_equal(
        made.set.goldens[0], np.sum(made.inputs, axis=0, dtype=np.float64).astype(np.float16)
    )
    assert not np.array_equal(made.set.goldens[0], made.right[0])


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64", "uint64"])
def test_integers_spread_widely_and_do_not_overflow(dtype, reduce):
    made = drykernel.golden("all-reduce", ranks=8, shape=500, dtype=dtype, reduce=reduce)
    exact = getattr(np, reduce)(np.array(made.inputs).astype(object), axis=0)
    assert made.goldens[0].tolist() == exact.tolist()
    assert max(map(abs, exact)) > np.iinfo(dtype).max // 64


def test_position_codes_count_through_the_ranks():
    made = drykernel.golden("all-gather", ranks=2, shape="2x3", dtype="half", inputs="position")
    assert made.goldens[0].ravel().tolist() == list(range(1, 13))


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_position_codes_reduce_without_rounding(case, reduce):
    made = case(shape=(251, 8), inputs="position", reduce=reduce)
    assert made.verify(made.right, tolerance="exact")
    assert not made.verify([np.roll(each, 1, axis=0) for each in made.right])


def test_the_stored_set_is_still_written_and_read(tmp_path):
    drykernel.golden("reduce-scatter", tmp_path, ranks=3, shape="10x4", dtype="float16")
    stored = contents(STORED)
    assert contents(tmp_path) == {name: data for name, data in stored.items() if "output" not in name}
    assert drykernel.verify(STORED)


@pytest.mark.parametrize("name", ["config.json", "rank1_input.bin"])
def test_someone_elses_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InvalidInputError, match=f"{name} exists"):
        drykernel.golden("gather", tmp_path, ranks=2, shape=4, dtype="int")
    assert contents(tmp_path) == {name: b"{}"}


def test_an_earlier_set_is_replaced_whole(case):
    first = case(ranks=4)
    (first.folder / "notes.txt").write_text("mine")
    case("reduce", 2)
    assert set(contents(first.folder)) == {
        "notes.txt",
        "config.json",
        "rank0_input.bin",
        "rank1_input.bin",
        "rank0_golden.bin",
    }


@pytest.mark.parametrize("where", ["drykernel.oracle.collectives.storage.write", "os.rename"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_failure_leaves_things_as_they_were(case, tmp_path, monkeypatch, where, failure):
    folder, rename, calls = case(ranks=4).folder, os.rename, []
    before = contents(folder)

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise failure
        if where == "os.rename":
            rename(*arguments)

    monkeypatch.setattr(where, fail_once)
    for target in (folder, tmp_path / "new" / "set"):
        calls.clear()
        with pytest.raises((InvalidInputError, KeyboardInterrupt)):
            drykernel.golden("all-reduce", target, ranks=2, shape=8, dtype="float")
    assert contents(folder) == before and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"shape": "100000000x100000000"}, "the set takes more than .* free"),
        ({"dtype": "flaot16"}, "unknown dtype"),
        ({"dtype": "bfp8_b"}, "floats or integers"),
        ({"op": "shuffle"}, "unknown collective"),
        ({"ranks": 0}, "number of ranks"),
        ({"shape": "0x4"}, "no elements"),
        ({"root": 2}, "ranks are 0 to 1"),
        ({"root": 1}, "has no root"),
        ({"seed": -1}, "the seed"),
        ({"op": "gather", "tile": "2x2"}, "deals no tiles"),
    ],
)
def test_bad_requests_are_refused(tmp_path, change, complaint):
    request = {"op": "all-reduce", "ranks": 2, "shape": "4x4", "dtype": "half"} | change
    with pytest.raises(InvalidInputError, match=complaint):
        drykernel.golden(output=tmp_path / "set", **request)
    assert not contents(tmp_path)
