"""Tolerances, goldens, shares, stages and bad input."""

import json

import numpy as np
import pytest

import drykernel
from drykernel import InvalidInputError

FLAGS = {"op": "all-reduce", "ranks": 8, "shape": "64x48", "dtype": "float16"}


def spread(total, owners, ranks):
    return [np.where(owners == rank, total, 0).astype(total.dtype) for rank in range(ranks)]


def tile_owners(shape, tile, ranks):
    rows, columns = np.indices(shape)
    return (rows // tile[0] * -(-shape[1] // tile[1]) + columns // tile[1]) % ranks


@pytest.mark.parametrize("reduce", ["sum", "prod", "max", "min"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_honest_outputs_pass(case, dtype, reduce):
    made = case(dtype=dtype, reduce=reduce)
    assert made.verify(made.right).findings == []


def test_nan_never_passes(case):
    made = case()
    made.right[2][5, 6] = np.nan
    assert [finding.kind for finding in made.verify(made.right, atol=1e9).errors] == ["non-finite"]


def test_moved_data_must_be_exact(case):
    made = case("all-gather", dtype="float32")
    made.right[0][0, 0] = np.nextafter(made.right[0][0, 0], np.float32(9))
    assert not made.verify(made.right)


def test_a_tolerance_that_hides_a_dropped_rank_is_warned_of(case):
    inputs = [each * np.float16(0.1) for each in case().inputs]
    request = {"op": "all-reduce", "inputs": inputs, "outputs": [sum(inputs[1:])] * 8, "quiet": True}
    (warning,) = drykernel.verify(**request, tolerance="pto").findings
    assert (warning.severity, warning.message) == ("warning", "the tolerance would let a dropped rank pass")
    assert [finding.severity for finding in drykernel.verify(**request).findings] == ["error"]


def test_a_wrong_golden_is_reported_as_such(case):
    made = case()
    wrong = [sum(made.inputs[1:])] * 8
    made.write(wrong, "golden")
    (finding,) = made.verify(made.right).findings
    assert finding.message.startswith("wrong golden") and "rank 0 is missing" in str(finding.notes)
    assert len(made.verify(wrong).errors) == 2


def test_a_golden_summed_in_float16_is_no_fault(case):
    made = case()
    made.write(made.right, "golden")
    report = made.verify(made.right)
    assert not report.findings and "not the exact results" in report.text()


def test_without_inputs_the_goldens_are_used_and_that_is_said(case):
    made = case()
    made.remove("*_input.bin")
    assert "taken on trust" in made.verify(made.right).text() and made.verify()
    assert not made.verify([sum(made.inputs[1:])] * 8)


def test_row_shares_may_be_full_size(case, small_windows):
    made = case("reduce-scatter", 3, (10, 50))
    full = spread(sum(made.inputs), np.repeat([0, 1, 2], [4, 3, 3])[:, None], 3)
    assert made.verify(full)
    full[1][0, 0] = 0.001
    assert not made.verify(full)


def test_an_empty_share_needs_no_file(case):
    made = case("reduce-scatter", 4, (2, 5))
    assert made.verify(made.right[:2])


@pytest.mark.parametrize(("shape", "tile"), [((22, 30), (4, 8)), ((5, 450), (2, 64))])
def test_tiles_are_dealt_round_robin_and_may_come_alone(case, small_windows, shape, tile):
    made = case("reduce-scatter", 3, shape, "int32", tile=tile)
    total = sum(made.inputs)
    assert np.array_equal(made.set.goldens, spread(total, tile_owners(shape, tile, 3), 3))
    (rows, columns), (height, width) = shape, tile
    tiles = [
        total[r : r + height, c : c + width].ravel()
        for r in range(0, rows, height)
        for c in range(0, columns, width)
    ]
    packed = [np.concatenate(tiles[rank::3]) for rank in range(3)]
    assert made.verify(packed)
    assert not made.verify([each[::-1] for each in packed])


def test_a_tiling_of_ones_own_comes_from_the_goldens_and_must_cover_once(case):
    made = case("reduce-scatter", 4)
    total, owners = sum(made.inputs), np.indices((64, 48))[1] // 12
    shares = spread(total, owners, 4)
    made.write(shares, "golden")
    assert made.verify(shares).findings == []
    assert made.verify(shares, atol=0.02, rtol=0.01)
    assert not made.verify(shares[::-1])
    shares[0][8:16] = 0
    shares[1][20, 0] = total[20, 0]
    made.write(shares, "golden")
    gap, overlap = made.verify(shares).errors
    assert "a gap" in gap.message and "rows 8-15" in gap.notes[0]
    assert "[20, 0], which ranks 0-1 have" in overlap.notes[0]


def test_shards_of_ones_own_sizes_follow_the_goldens(case):
    made = case("reduce-scatter", 4, (10, 6))
    shares = np.split(sum(made.inputs), [3, 6, 9])
    made.write(shares, "golden")
    assert made.verify(shares)


def test_the_first_stage_that_fails_is_named(case):
    made = case(stages=True)
    wrong = sum(made.inputs[1:])
    made.write(np.array_split(made.right[0], 8), "reduce_scatter_output")
    made.write(np.array_split(wrong, 8), "barrier_output")
    made.write([wrong] * 8, "allgather_output")
    first, later = made.verify().errors
    assert first.message.startswith("barrier is the first stage that fails")
    assert later.message.startswith("all-gather fails too")
    assert made.verify(stage="ReduceScatter")
    with pytest.raises(InvalidInputError, match="no files of a stage 'warmup'"):
        made.verify(stage="warmup")


def test_the_usual_two_phase_set_is_read(case):
    made = case("reduce-scatter")
    total = sum(made.inputs)
    shares = spread(total, tile_owners((64, 48), (16, 16), 8), 8)
    made.write(shares, "golden")
    made.write([total] * 8, "allreduce_golden")
    made.write([total] * 8, "allreduce_output")
    (made.folder / "config.json").write_text(
        '{"nranks": 8, "M": 64, "N": 48, "dtype": "float16", "tile_m": 4, "tile_n": 4}'
    )
    with pytest.raises(InvalidInputError, match="does not clearly say the op; give --op"):
        made.verify(shares)
    assert made.verify(op="reduce_scatter").findings == []
    made.write([shares[0]], "allreduce_output")
    assert made.verify(op="reduce_scatter").errors[0].message.startswith("all-reduce is the first stage")


@pytest.mark.parametrize(
    ("name", "data", "complaint"),
    [
        ("rank3_output.bin", None, "rank3_output.bin: no such file"),
        ("rank3_input.bin", None, "rank3_input.bin: no such file"),
        ("rank3_output.bin", b"", "is empty"),
        ("rank3_golden.bin", b"", "is empty"),
        ("rank3_output.bin", bytes(960), "would fit 10x48 float16"),
        ("rank0_input.bin", bytes(64 * 48 * 4), "float32"),
        ("config.json", None, "does not exist; give --op"),
        ("config.json", b"", "is empty"),
        ("config.json", b"{", "not valid JSON"),
        ("config.json", b"[]", "one JSON object"),
        ("config.json", b'{"ranks": 8, "world_size": 4}', "contradicts itself"),
        ("config.json", b'{"format": "drykernel-golden", "schema": 10}', "reads schema 1"),
        ("config.json", b'{"dtype": "quad"}', "unknown dtype"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(case, name, data, complaint):
    made = case()
    made.write(made.right)
    (made.folder / name).unlink() if data is None else (made.folder / name).write_bytes(data)
    with pytest.raises(InvalidInputError, match=complaint):
        made.verify()


def test_a_set_without_outputs_does_not_pass(case):
    with pytest.raises(InvalidInputError, match="nothing to verify"):
        case().verify()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_people_save_it_reads_the_same(case, encoding):
    made = case()
    text = made.verify(made.right).text()
    path = made.folder / "config.json"
    path.write_bytes(
        path.read_text()
        .upper()
        .replace("NULL", "null")
        .replace("FALSE", "false")
        .replace("\n", "\r\n")
        .encode(encoding)
    )
    assert made.verify().text() == text
    path.write_text(
        json.dumps(
            {
                "Collective": "AllReduce",
                "op": "MPI_SUM",
                "World_Size": "8",
                "rows": 64.0,
                "cols": 48,
                "dataType": "half",
            }
        )
    )
    assert made.verify().text() == text
    path.unlink()
    assert made.verify(**FLAGS).text() == text
