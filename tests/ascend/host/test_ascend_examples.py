"""The examples pass, and each faulty twin is caught at its line or its stage."""

from pathlib import Path

import numpy as np
import pytest

import drykernel

EXAMPLES = Path(__file__).parents[3] / "examples" / "ascend"


def sources(folder, main="main", kernel="kernel"):
    return [EXAMPLES / folder / f"{main}.cpp", EXAMPLES / folder / f"{kernel}.cpp"]


def golden(folder, ranks, shape, dtype):
    drykernel.golden("all-reduce", ranks=ranks, shape=shape, dtype=dtype, stages=True, output=folder)


@pytest.mark.parametrize(("ranks", "seed"), [(1, 0), (2, 0), (3, 1), (8, 2), (64, 0)])
def test_the_ring_passes_on_every_rank(run_ranks, ranks, seed):
    run = run_ranks(sources("ring"), ranks=ranks, seed=seed)
    run.assert_clean()
    assert sorted(run.lines) == sorted(f"Rank {rank}: PASS" for rank in range(ranks))
    assert run.session.launches == ranks


def test_the_command_runs_the_ring(command):
    outcome = command.run("--strict", "--ranks", 8, *sources("ring"))
    assert outcome.code == 0, outcome.stderr
    assert outcome.stdout.count(": PASS\n") == 8


@pytest.mark.parametrize("seed", range(3))
def test_a_signal_that_overtakes_its_data_is_a_race(run_ranks, seed):
    run = run_ranks(sources("ring", kernel="kernel_early_notify"), ranks=3, seed=seed)
    assert run.kinds == [("race", "error")]
    assert {"TPUT", "TLOAD"} <= run.marked_calls()


@pytest.mark.parametrize("ranks", [1, 8])
def test_a_wait_that_is_never_met_is_a_deadlock(run_ranks, ranks):
    run = run_ranks(sources("ring", kernel="kernel_endless_wait"), ranks=ranks)
    assert run.kinds == [("deadlock", "error")]
    assert {"TWAIT", "aclrtSynchronizeStream"} <= run.marked_calls()


@pytest.mark.parametrize("seed", range(4))
def test_copying_back_without_a_synchronise_is_an_early_read(run_ranks, seed):
    run = run_ranks(sources("ring", main="main_no_synchronize"), ranks=2, seed=seed)
    assert run.kinds == [("early-read", "error")]
    assert {"aclrtMemcpy", "TSTORE"} <= run.marked_calls()


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize(("ranks", "shape"), [(1, (5, 32)), (2, (67, 1056)), (3, (100, 48)), (8, (13, 16))])
def test_the_all_reduce_verifies_stage_by_stage(run_ranks, tmp_path, ranks, shape, dtype):
    golden(tmp_path, ranks, shape, dtype)
    run_ranks(sources("all_reduce"), tmp_path, ranks=ranks, seed=ranks - 2 + (ranks == 1)).assert_clean()
    for stage in ("reduce_scatter", "all_gather", None):
        assert drykernel.verify(tmp_path, stage=stage, quiet=True).exit_code == 0


def test_the_all_reduce_takes_more_ranks_than_rows(run_ranks, tmp_path):
    golden(tmp_path, 8, (3, 16), "float16")
    run_ranks(sources("all_reduce"), tmp_path, ranks=8).assert_clean()
    assert drykernel.verify(tmp_path, quiet=True).exit_code == 0


def test_the_seed_decides_the_order_of_float16_sums(run_ranks, tmp_path):
    golden(tmp_path, 8, (16, 64), "float16")

    def sums(seed):
        run_ranks(sources("all_reduce"), tmp_path, ranks=8, seed=seed).assert_clean()
        return np.fromfile(tmp_path / "rank0_output.bin", np.float16)

    assert np.array_equal(sums(1), sums(1))
    assert not np.array_equal(sums(1), sums(2))


def test_stages_without_a_barrier_race(run_ranks, tmp_path):
    golden(tmp_path, 3, (100, 48), "float16")
    run = run_ranks(sources("all_reduce", kernel="kernel_no_barrier"), tmp_path, ranks=3)
    assert run.kinds == [("race", "error")]
    assert run.marked_calls() == {"TPUT", "TGET"}


def test_a_dropped_rank_fails_the_first_stage(run_ranks, tmp_path):
    golden(tmp_path, 8, (13, 16), "float16")
    run_ranks(sources("all_reduce", kernel="kernel_dropped_rank"), tmp_path, ranks=8).assert_clean()
    report = drykernel.verify(tmp_path, quiet=True)
    assert report.exit_code == 1
    assert "reduce_scatter" in report.findings[0].message.replace("-", "_")
    assert "rank 7" in report.text()


def test_the_matmul_runs_on_the_cube(run_ranks):
    run = run_ranks([EXAMPLES / "matmul.cpp"])
    run.assert_clean()
    assert run.lines == ["PASS"]
    assert run.session.summaries[0].shape.startswith("6 cube blocks")
