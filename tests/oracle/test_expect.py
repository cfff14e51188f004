"""`--expect`, `--once` and `drykernel.expect`."""

import numpy as np
import pytest

import drykernel
from drykernel import FaultsFoundError, InvalidInputError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore:Host array used")

X = np.arange(1, 9, dtype=np.float32)


@pytest.fixture(scope="module")
def gpu():
    """Kernels that outlive the check they were made in."""
    with drykernel.check(quiet=True):
        from numba import cuda

        @cuda.jit
        def double(x, out, wrong):
            i = cuda.grid(1)
            if i == wrong:
                out[i] = -1  # wrong write
            elif i < out.size:
                out[i] = 2 * x[i]  # right write

        @cuda.jit
        def twice(out):
            i = cuda.grid(1)
            out[i] = 1  # first write
            if i == 5:
                out[i] += 1  # second write

        @cuda.jit
        def total(x, out):
            cuda.atomic.add(out, 0, x[cuda.grid(1)])  # atomic write

    cuda.double, cuda.twice, cuda.total = double, twice, total
    yield cuda
    del cuda.double, cuda.twice, cuda.total


def checked(body):
    try:
        with drykernel.check(quiet=True) as report:
            body()
    except FaultsFoundError:
        pass
    return report


def marks(finding):
    return [SOURCE[at.line - 1].partition("# ")[2] for at in finding.locations]


with open(__file__, encoding="utf-8") as file:
    SOURCE = file.read().splitlines()


def test_a_mismatch_names_the_actor_and_line(gpu):
    def body():
        drykernel.expect("out", 2 * X)
        gpu.double[2, 4](X, np.zeros(8, np.float32), 6)

    (finding,) = checked(body).findings
    assert (finding.kind, marks(finding)) == ("mismatch", ["wrong write"])
    assert finding.locations[0].actor == "block (1,0,0) thread (2,0,0)"


def test_the_report_says_what_was_compared(gpu):
    def body():
        drykernel.expect("out", 2 * X, once=True)
        gpu.double[2, 4](X, np.zeros(8, np.float32), -1)

    report = checked(body)
    assert report
    assert "compared `out`: 8 float32" in report.text()
    assert "8 of 8 elements read back were written exactly once" in report.text()
    assert "not checked" not in report.text()


@pytest.mark.parametrize("wrong", [-1, 3])
@pytest.mark.parametrize("early", [True, False])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("memory", ["host", "device", "managed", "stream"])
def test_every_way_of_receiving_is_judged(gpu, memory, named, early, wrong):
    def body():
        makers = {"host": np.zeros, "managed": gpu.managed_array}
        out = makers.get(memory, gpu.device_array)(8, np.float32)
        stream = gpu.stream() if memory == "stream" else 0
        if early:
            drykernel.expect("out" if named else out, 2 * X)
        gpu.double[2, 4, stream](gpu.to_device(X, stream), out, wrong)
        if memory in ("device", "stream"):
            out.copy_to_host(gpu.pinned_array(8, np.float32), stream)
        gpu.synchronize()
        if not early:
            drykernel.expect("out" if named else out, 2 * X)

    report = checked(body)
    assert [finding.kind for finding in report.findings] == ["mismatch"] * (wrong == 3)
    assert len(report.comparisons) == 1


def test_only_the_last_read_back_counts(gpu):
    def body():
        drykernel.expect("out", 2 * X)
        for wrong in (3, -1):
            gpu.double[2, 4](X, np.zeros(8, np.float32), wrong)

    assert checked(body)


@pytest.mark.parametrize("early", [True, False])
def test_each_round_of_a_loop_has_its_own_expectation(gpu, early):
    def body():
        for factor in (1, 2, 3):
            if early:
                drykernel.expect("out", 2 * factor * X)
            gpu.double[2, 4](factor * X, np.zeros(8, np.float32), -1)
            if not early:
                drykernel.expect("out", 2 * factor * X)

    report = checked(body)
    assert report
    assert len(report.comparisons) == 3


def test_a_buffer_that_is_read_back_in_parts_is_put_together(gpu):
    def body():
        drykernel.expect("out", 2 * X)
        x, out = gpu.to_device(X), gpu.device_array(8, np.float32)
        for part in (slice(0, 4), slice(4, 8)):
            gpu.double[1, 4](x[part], out[part], 1 if part.start else -1)
            out[part].copy_to_host()

    assert [each.index for each in checked(body).comparisons[0].first] == [(5,)]


def test_a_large_buffer_is_judged_after_its_read_back(gpu):
    def body():
        x = np.arange(1 << 17, dtype=np.float32)
        out = gpu.device_array_like(x)
        gpu.double[1 << 9, 256](x, out, 70_000)
        assert out.copy_to_host()[1] == out[1]
        drykernel.expect(out, 2 * x)

    assert checked(body).errors[0].locations[0].actor == "block (273,0,0) thread (112,0,0)"


def test_undefined_elements_are_one_error_and_no_mismatch(gpu):
    def body():
        drykernel.expect("out", 2 * X)
        out = gpu.device_array(8, np.float32)
        gpu.double[1, 4](X, out, -1)
        out.copy_to_host()

    assert [(f.kind, f.severity) for f in checked(body).findings] == [("unwritten-output", "error")]


def test_once_does_not_count_the_upload(gpu):
    def body():
        drykernel.expect("out", once=True)
        gpu.double[1, 7](X, np.zeros(8, np.float32), -1)

    assert [(f.kind, f.severity) for f in checked(body).findings] == [("unwritten-output", "error")]


def test_once_names_both_writers(gpu):
    def body():
        drykernel.expect("out", once=True)
        gpu.twice[1, 8](np.zeros(8, np.float32))

    (finding,) = checked(body).findings
    assert (finding.kind, marks(finding)) == ("duplicate-write", ["second write", "first write"])
    assert "out[5]" in finding.message


def test_an_atomic_update_is_named_as_the_writer_but_cannot_be_counted(gpu):
    def body(**demand):
        drykernel.expect("out", **demand)
        gpu.total[1, 8](X, np.zeros(1, np.float32))

    assert marks(checked(lambda: body(values=[35])).errors[0]) == ["atomic write"]
    with pytest.raises(UnsupportedError, match="atomic"):
        checked(lambda: body(once=True))


@pytest.mark.parametrize(
    ("name", "values", "reads", "message"),
    [
        ("outt", X, 8, "did you mean `out`"),
        ("out", X, 0, "never read back"),
        ("out", X, 3, "only 3 of the 8 elements"),
        ("out", X[:5], 8, "`out` is 8 float32, and the expected array is 5"),
        ("out", None, 8, "nothing to check"),
        ("out", [], 8, "empty"),
    ],
)
def test_what_cannot_be_judged_never_passes(gpu, name, values, reads, message):
    def body():
        drykernel.expect(name, values)
        out = gpu.device_array(8, np.float32)
        gpu.double[2, 4](X, out, -1)
        out[:reads].copy_to_host()

    with pytest.raises(InvalidInputError, match=message):
        checked(body)


@pytest.mark.parametrize("make", [lambda: [[0, 0], [0, 0]], lambda: np.zeros((2, 2), int)])
@pytest.mark.parametrize("named", [True, False])
def test_plain_launches_are_judged(make, named):
    def kernel(block, thread, table):
        table[block][thread] = 2 * block + thread  # plain write

    def body():
        table = make()
        drykernel.launch(kernel, 2, 2, table)
        drykernel.expect("table" if named else table, [[0, 1], [7, 3]], once=True)

    (finding,) = checked(body).findings
    assert (marks(finding), finding.locations[0].actor) == (["plain write"], "block 1, thread 0")


def test_a_list_of_words_can_be_counted_but_not_compared():
    def kernel(block, thread, words):
        words[thread] = "done"

    def body(**demand):
        drykernel.expect("words", **demand)
        drykernel.launch(kernel, 1, 2, ["", ""])

    assert checked(lambda: body(once=True))
    with pytest.raises(UnsupportedError, match="real numbers"):
        checked(lambda: body(values=[0, 0]))


PROGRAM = """
    import os, subprocess, sys
    import drykernel

    def kernel(block, thread, out):
        out[thread] = thread * int(sys.argv[1])

    if len(sys.argv) > 2:
        os.chdir("..")
        subprocess.run([sys.executable, __file__, sys.argv[1]], check=True)
    else:
        drykernel.launch(kernel, 1, 4, [None] * 4)
"""


@pytest.mark.parametrize(("factor", "code"), [(2, 0), (3, 1)])
def test_the_command_judges_a_child_process(command, factor, code):
    np.array([0, 2, 4, 6]).tofile(command.folder / "rank0.bin")
    outcome = command.run_source(
        PROGRAM, "--expect", "out=rank{rank}.bin", "--once", "out", "--", factor, "child"
    )
    assert outcome.code == code
    assert "compared `out`: 4 int64" in outcome.stderr
    assert [at["line"] for finding in outcome.report["findings"] for at in finding["locations"]] == [5] * code


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--once", "result"], "no buffer is called `result`"),
        (["--expect", "out=missing.npy"], "cannot read missing.npy"),
        (["--expect", "golden.npy"], "BUFFER=FILE"),
        (["--atol", "1"], "applies to --expect"),
    ],
)
def test_the_command_refuses_what_it_cannot_judge(command, words, message):
    outcome = command.run_source(PROGRAM, *words, "--", 2)
    assert outcome.code == 2
    assert message in outcome.stderr
