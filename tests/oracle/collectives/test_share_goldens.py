"""An all-reduce whose plain goldens are the reduce-scatter's shares, with the sum in a stage's files."""

import numpy as np
import pytest

import drykernel

RANKS, SHAPE = 3, (12, 8)


@pytest.fixture
def folder(tmp_path):
    inputs = np.random.default_rng(0).integers(1, 9, (RANKS, *SHAPE)).astype(np.float32)
    total, owner = inputs.sum(axis=0), np.arange(SHAPE[0])[:, None] // 2 % RANKS
    for rank in range(RANKS):
        inputs[rank].tofile(tmp_path / f"rank{rank}_input.bin")
        np.where(owner == rank, total, np.float32(0)).tofile(tmp_path / f"rank{rank}_golden.bin")
        total.tofile(tmp_path / f"rank{rank}_allreduce_golden.bin")
    return tmp_path


def verdict(folder, **outputs):
    for name, source in outputs.items():
        for rank in range(RANKS):
            (folder / f"rank{rank}_{name}.bin").write_bytes(
                (folder / f"rank{rank}_{source}.bin").read_bytes()
            )
    return drykernel.verify(folder, op="all-reduce", ranks=RANKS, shape=SHAPE, dtype="float32").verdict


def test_both_stages_pass(folder):
    assert verdict(folder, output="golden", allreduce_output="allreduce_golden") == "clean"


def test_a_lone_output_is_the_final_result(folder):
    assert verdict(folder, output="allreduce_golden") == "clean"
    assert verdict(folder, output="golden") == "faults"


def test_an_all_gather_that_did_nothing_fails(folder):
    assert verdict(folder, output="golden", allreduce_output="golden") == "faults"
