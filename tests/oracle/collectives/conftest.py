"""A set on disk, and collectives done the obvious way as a second opinion."""

import functools

import numpy as np
import pytest

import drykernel

OPERATORS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def obvious(op, inputs, root=0, reduce="sum"):
    """Each rank's result, rounded after every step as on a device."""
    ranks = len(inputs)
    total = functools.reduce(OPERATORS[reduce], inputs)
    shares = [np.array_split(each, ranks) for each in inputs]
    results = {
        "all-reduce": [total] * ranks,
        "reduce-scatter": np.array_split(total, ranks),
        "all-gather": [np.concatenate(inputs)] * ranks,
        "all-to-all": [np.concatenate([share[rank] for share in shares]) for rank in range(ranks)],
        "broadcast": [inputs[root]] * ranks,
        "reduce": [total if rank == root else None for rank in range(ranks)],
        "gather": [np.concatenate(inputs) if rank == root else None for rank in range(ranks)],
        "scatter": shares[root],
    }
    return [None if each is None else each.copy() for each in results[op]]


class Case:
    def __init__(self, folder, op="all-reduce", ranks=8, shape=(64, 48), dtype="float16", **options):
        self.folder = folder
        self.set = drykernel.golden(op, folder, ranks=ranks, shape=shape, dtype=dtype, **options)
        self.inputs = [np.array(each) for each in self.set.inputs]
        self.right = obvious(op, self.inputs, options.get("root", 0), options.get("reduce", "sum"))

    def write(self, arrays, name="output"):
        for rank, array in enumerate(arrays):
            if array is not None:
                array.tofile(self.folder / f"rank{rank}_{name}.bin")

    def remove(self, pattern):
        for path in self.folder.glob(pattern):
            path.unlink()

    def verify(self, outputs=(), **options):
        self.write(outputs)
        return drykernel.verify(self.folder, quiet=True, **options)

    def causes(self, outputs):
        return [cause for each in self.verify(outputs).comparisons for cause in each.causes]


@pytest.fixture
def case(tmp_path):
    return functools.partial(Case, tmp_path / "set")


@pytest.fixture
def small_windows(monkeypatch):
    """So that small arrays cross the boundaries that large ones do."""
    monkeypatch.setattr("drykernel.oracle.collectives.storage._WINDOW_ELEMENTS", 200)
