"""What `verify` says that wrong values are, and that it says nothing when it does not know."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("small_windows")


def without(inputs, *ranks):
    return [each for rank, each in enumerate(inputs) if rank not in ranks]


FAULTS = {
    "rank 3 is missing from rows 16-31": lambda x: sum(without(x, 3)),
    "rank 5 was added twice in rows 16-31": lambda x: sum(x) + x[5],
    "ranks 1, 6 are missing from rows 16-31": lambda x: sum(without(x, 1, 6)),
    "rank 2 is missing and rank 4 was added twice in rows 16-31": lambda x: sum(without(x, 2)) + x[4],
    "only rank 1's input is in rows 16-31: nothing was reduced there": lambda x: x[1],
    "the wrong values in rows 16-31 are all zero, as if nothing was written there": lambda x: 0 * x[0],
    "the maximum was taken in rows 16-31, not the sum": lambda x: np.max(x, axis=0),
}


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_in_some_rows_is_named(case, cause, dtype):
    made = case(dtype=dtype)
    made.right[1][16:32] = FAULTS[cause](made.inputs)[16:32]
    assert made.causes(made.right) == [cause]


def test_two_faults_are_told_apart_and_alike_ranks_are_one_finding(case):
    made = case(dtype="int32")
    total = made.right[0]
    total[8:12] -= made.inputs[3][8:12]
    total[40:44, 8:24] += made.inputs[5][40:44, 8:24]
    assert made.causes([total] * 8) == [
        "rank 3 is missing from rows 8-11 (192 elements)",
        "rank 5 was added twice in rows 40-43, columns 8-23 (64 elements)",
    ]
    (finding,) = made.verify().findings
    assert "rank{0-7}_output.bin" in finding.message


def test_a_rank_missing_from_a_maximum(case):
    made = case(ranks=4, dtype="float32", reduce="max")
    assert made.causes([np.max(without(made.inputs, 2), axis=0)] * 4) == ["rank 2 is missing from rows 0-63"]


def test_a_vector_has_elements_and_no_rows(case):
    made = case(shape=(150,))
    made.right[0][20:90] -= made.inputs[7][20:90]
    assert made.causes(made.right) == ["rank 7 is missing from elements 20-89"]


def test_equal_inputs_blame_no_rank_in_particular(case):
    made = case()
    made.remove("*_golden.bin")
    made.write([np.ones((64, 48), np.float16)] * 8, "input")
    assert made.causes([np.full((64, 48), 7, np.float16)] * 8) == ["one rank is missing from rows 0-63"]


def test_a_gather_in_the_wrong_order(case):
    made = case("gather", 3, (4, 8), "int32")
    first, second, third = made.inputs
    assert made.causes([np.concatenate([first, third, second])]) == [
        "rank 1's values are in rows 8-11, where rank 2's belong (32 elements)",
        "rank 2's values are in rows 4-7, where rank 1's belong (32 elements)",
    ]


def test_a_share_on_the_wrong_rank(case):
    made = case("reduce-scatter", 2)
    assert made.causes(made.right[::-1])[0] == "it holds the share of rank 1, not that of rank 0"


def test_faults_of_layout_are_found_too(case):
    made = case(shape=(32, 32))
    assert "transpose" in " ".join(made.causes([each.T for each in made.right]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_noise_is_blamed_on_no_rank(case, dtype):
    made = case(dtype=dtype)
    made.right[0] += np.random.default_rng(0).standard_normal((64, 48)).astype(dtype)
    assert "rank" not in " ".join(made.causes(made.right))
