"""`drykernel.launch` on ordinary lists, dicts, variables and NumPy arrays."""

import collections
import functools
import math
import random
import runpy
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

import drykernel
from drykernel.core.errors import InvalidInputError, UnsupportedError

shelf = [0, 0, 0, 0]
running_total = 0


def kinds(report):
    return [(finding.kind.value, finding.severity.value) for finding in report.findings]


def only(report, kind, severity="error"):
    assert kinds(report) == [(kind, severity)], report.text()
    return report.findings[0]


def put_on_shelf(position, value):
    shelf[position] = value


def test_values_keep_pythons_semantics():
    values, out = [2**100, "ab", Fraction(1, 3), (1,)], [None] * 4

    def double(block, thread):
        out[thread] = values[thread] * 2

    assert not drykernel.launch(double, 1, 4).findings
    assert out == [2**101, "abab", Fraction(2, 3), (1, 1)]
    assert type(out) is list


def test_a_global_list_is_watched_through_a_helper_and_keeps_its_name():
    original = shelf
    finding = only(drykernel.launch(lambda block, thread: put_on_shelf(0, thread), 1, 2), "race")
    assert "`shelf[0]`" in finding.message
    assert finding.locations[0].line == put_on_shelf.__code__.co_firstlineno + 1
    assert globals()["shelf"] is original


@dataclass(frozen=True, slots=True)
class Store:
    bins: list

    def fill(self, block, thread):
        self.bins[0] = thread


def as_default(data):
    def kernel(block, thread, bins=data):
        bins[0] = thread

    return kernel


def as_keyword_default(data):
    def kernel(block, thread, *, bins=data):
        bins[0] = thread

    return kernel


def inside(holder, key):
    def kernel(block, thread):
        holder[key][0] = thread

    return kernel


@pytest.mark.parametrize(
    "reach",
    [
        as_default,
        as_keyword_default,
        lambda data: inside([data], 0),
        lambda data: inside((1, data), 1),
        lambda data: inside({"bins": data}, "bins"),
        lambda data: Store(data).fill,
        lambda data: functools.partial(as_default(None), bins=data),
    ],
)
@pytest.mark.parametrize("make", [list, np.array])
def test_a_race_is_found_however_the_data_is_reached(reach, make):
    data = make([7])
    only(drykernel.launch(reach(data), 1, 2), "race")
    assert data[0] in (0, 1)


@pytest.mark.parametrize("alias", [lambda data: data, lambda data: np.asarray(data)])
def test_two_names_for_one_list_are_one_memory(alias):
    def shift(block, thread, source, target):
        target[thread] = source[thread + 1]

    data = alias([1, 2, 3])
    only(drykernel.launch(shift, 1, 2, data, data), "race")
    assert not drykernel.launch(shift, 1, 2, data, alias([0, 0])).findings


def test_overlapping_numpy_views_are_one_memory():
    def copy(block, thread, source, target):
        target[thread] = source[thread]

    data = np.arange(6)
    only(drykernel.launch(copy, 1, 3, data[1:4], data[:3]), "race")
    assert not drykernel.launch(copy, 1, 3, data[::2], data[1::2]).findings


def test_writing_one_value_from_many_threads_is_a_warning():
    found = [False]

    def kernel(block, thread):
        found[0] = 10**30 + 1

    only(drykernel.launch(kernel, 2, 2), "race", "warning")


@pytest.mark.parametrize("make", [list, np.array])
def test_a_negative_index_wraps_once(make):
    data, out = make([1, 2, 3]), make([0, 0, 0])

    def mirror(block, thread):
        value = data[-1 - thread]
        out[thread] = value

    assert "data[-4]" in only(drykernel.launch(mirror, 1, 4), "out-of-bounds").message
    assert list(out) == [3, 2, 1]


def test_nested_lists_with_tuples_for_indices():
    grid, flipped = [[1, 2, 3], [4, 5, 6]], [[0, 0], [0, 0], [0, 0]]

    def transpose(block, thread):
        row, column = thread
        flipped[column][row] = grid[row][column]

    assert not drykernel.launch(transpose, 1, (2, 3)).findings
    assert flipped == [[1, 4], [2, 5], [3, 6]]
    assert all(type(row) is list for row in flipped)
    finding = drykernel.launch(transpose, 1, (1, 4)).errors[0]
    assert "grid[0][3]" in finding.message


def test_rows_made_by_multiplying_a_list_are_one_row():
    grid = [[0] * 2] * 2

    def fill(block, thread):
        grid[block][thread] = block

    only(drykernel.launch(fill, 2, 2), "race")


def test_a_shared_list_reads_like_a_list(capsys):
    data, out = [3, 1, 2], [None]

    def kernel(block, thread):
        print(data, f"{data}")
        out[0] = (
            (data[1:], len(data), sum(data), max(data), 2 in data, sorted(data), list(reversed(data))),
            ([0] + data, data * 2, data == [3, 1, 2], data.index(1), data.count(3), isinstance(data, list)),  # noqa: RUF005
        )

    assert not drykernel.launch(kernel, 1, 1).findings
    watched = out[0]
    kernel(0, 0)
    assert watched == out[0]
    assert capsys.readouterr().out == "[3, 1, 2] [3, 1, 2]\n" * 2


def test_numpy_operations_on_rows():
    a, out = np.arange(6.0).reshape(2, 3), np.zeros((2, 3))

    def kernel(block, thread):
        out[thread] = a[thread] / a[thread].sum()
        out[thread] += np.dot(a[thread], a.T[:, 0])
        out[thread, [0, 2]] *= -1

    assert not drykernel.launch(kernel, 1, 2).findings
    watched = out.copy()
    kernel(0, 0), kernel(0, 1)
    assert watched.tolist() == out.tolist()


@pytest.mark.parametrize("make", [list, np.array])
def test_a_sum_reads_every_element(make):
    data = make([1, 2])

    def kernel(block, thread):
        data[thread] = sum(data)

    only(drykernel.launch(kernel, 1, 2), "race")


@pytest.mark.parametrize(
    "resize", [lambda data: data.append(1), lambda data: data.pop(), lambda data: data.__delitem__(0)]
)
def test_resizing_a_shared_list_is_misuse(resize):
    def kernel(block, thread, results):
        resize(results)

    finding = only(drykernel.launch(kernel, 1, 2, [1, 2, 3]), "misuse")
    assert "length of `results`" in finding.message
    assert finding.count == 2


def test_sorting_races_unless_each_thread_has_its_own_row():
    rows = [[2, 1], [4, 3]]
    assert not drykernel.launch(lambda block, thread: rows[thread].sort(), 1, 2).findings
    assert rows == [[1, 2], [3, 4]]
    assert drykernel.launch(lambda block, thread: rows[0].sort(reverse=True), 1, 2).errors[0].kind == "race"


def test_a_list_of_the_threads_own_may_grow():
    out = [None, None]

    def kernel(block, thread):
        mine = []
        mine.append(thread)
        out[thread] = mine

    assert not drykernel.launch(kernel, 1, 2).findings
    assert out == [[0], [1]]


def test_adding_to_a_global_races():
    def kernel(block, thread):
        global running_total
        running_total += thread + 1

    code, before = kernel.__code__, running_total
    assert "`running_total`" in only(drykernel.launch(kernel, 1, 3), "race").message
    assert running_total == before + 6
    assert kernel.__code__ is code


def test_a_nonlocal_races_only_if_another_thread_uses_it():
    answer = None

    def one_writer(block, thread):
        nonlocal answer
        if thread == 1:
            answer = 42

    def also_read(block, thread):
        one_writer(block, thread)
        assert answer in (None, 42)

    assert not drykernel.launch(one_writer, 1, 3).findings
    assert answer == 42
    answer = None
    only(drykernel.launch(also_read, 1, 3), "race")


def test_attributes_dict_entries_and_sets_race_too():
    class Tally:
        count = 0

    tally, counts, seen = Tally(), {}, set()

    def by_attribute(block, thread):
        tally.count += 1

    def by_key(block, thread, keys):
        counts[keys[thread]] = counts.get(keys[thread], 0) + 1

    assert "tally.count" in only(drykernel.launch(by_attribute, 1, 2), "race").message
    assert not drykernel.launch(by_key, 1, 2, "ab").findings
    assert "counts['a']" in only(drykernel.launch(by_key, 1, 2, "aa"), "race").message
    only(drykernel.launch(lambda block, thread: seen.add(thread) or None, 1, 2), "race")
    assert (tally.count, counts, seen) == (2, {"a": 3, "b": 1}, {0, 1})


def test_an_exception_reaches_the_caller_and_names_the_thread():
    data = [1, 1, 1, 0]

    def kernel(block, thread):
        data[block * 2 + thread] = 1 / data[block * 2 + thread]

    with pytest.raises(ZeroDivisionError) as caught:
        drykernel.launch(kernel, 2, 2)
    assert caught.value.__notes__ == ["raised in `kernel` by block 1, thread 1"]
    assert type(data) is list
    assert not drykernel.launch(lambda block, thread: None, 1, 1).errors


def test_a_failed_assert_is_a_finding():
    def kernel(block, thread):
        assert thread < 2, "too many threads"

    finding = only(drykernel.launch(kernel, 1, 4), "assertion")
    assert finding.locations[0].line == kernel.__code__.co_firstlineno + 1
    assert "too many threads" in finding.message


def test_an_endless_loop_is_a_deadlock():
    ready = [False]

    def kernel(block, thread):
        spins = 0
        while not ready[0]:
            spins += 1

    only(drykernel.launch(kernel, 1, 2), "deadlock")


def test_long_loops_that_end_are_left_alone():
    out, generator = [0], random.Random(1)

    def kernel(block, thread):
        pending, steps = list(range(500)), 0
        while pending:
            pending.pop()
        while generator.random() > 0.001:
            pass
        while math.sqrt(steps) < 40:
            steps += 1
        out[0] = steps

    assert not drykernel.launch(kernel, 1, 1).findings
    assert out == [1600]


def test_a_returned_value_is_pointed_out():
    only(drykernel.launch(lambda block, thread: block + thread, 1, 2), "misuse", "warning")


def test_a_kernel_without_source_is_checked_unless_it_assigns_a_global():
    scope = {"data": [0], "n": 0}
    exec("def racy(b, t): data[0] = t\ndef counting(b, t):\n global n\n n += 1", scope)
    only(drykernel.launch(scope["racy"], 1, 2), "race")
    with pytest.raises(UnsupportedError, match="shared variable `n`"):
        drykernel.launch(scope["counting"], 1, 2)
    assert type(scope["data"]) is list


def test_a_file_edited_after_it_was_loaded_does_not_change_the_kernel(tmp_path):
    path = tmp_path / "kernels.py"
    path.write_text("def kernel(block, thread, out):\n    out[thread] = 1\n")
    kernel, out = runpy.run_path(str(path))["kernel"], [0]
    path.write_text("def kernel(block, thread, out):\n    out[thread] = 2\n")
    drykernel.launch(kernel, 1, 1, out)
    assert out == [1]


def test_a_table_of_lists_is_one_array_in_reports():
    table = [[0, 0], [0, 0]]

    def kernel(block, thread):
        table[block][thread] = 1

    finding = only(drykernel.launch(kernel, 1, 2), "unwritten-output", "warning")
    assert "2 of the 4 elements of `table`" in finding.message


def test_a_counter_keeps_its_own_update():
    counts = collections.Counter(a=1)
    assert not drykernel.launch(lambda block, thread: counts.update("ab"[thread]), 1, 2).findings
    only(drykernel.launch(lambda block, thread: counts.update("a"), 1, 2), "race")
    assert counts == {"a": 4, "b": 1}


def test_draining_a_shared_list_is_misuse_but_no_deadlock():
    queue = [0] * 500

    def kernel(block, thread):
        while queue:
            queue.pop()

    only(drykernel.launch(kernel, 1, 1), "misuse")


def generator_kernel(block, thread):
    yield


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, 1, 1), "must be a function"),
        ((lambda i: None, 1, 1), r"cannot be called as `<lambda>\(block, thread\)`"),
        ((generator_kernel, 1, 1), "yield"),
        ((put_on_shelf, 5 / 2, 1), "`blocks` must be a whole number.*`//`"),
        ((put_on_shelf, 1, "2"), "`threads` must be a whole number"),
        ((put_on_shelf, (1, 1, 1, 1), 1), "up to three"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        drykernel.launch(*arguments)


@pytest.mark.parametrize(("blocks", "threads"), [(0, 1), (-1, 1), (1, 1025)])
def test_a_launch_past_the_devices_limits_is_a_finding(blocks, threads):
    only(drykernel.launch(lambda block, thread: None, blocks, threads), "invalid-launch")
