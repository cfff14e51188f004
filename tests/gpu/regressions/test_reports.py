"""Reports that must name the true cause."""

import numpy as np
import pytest

import drykernel


def test_running_out_of_device_memory_lists_who_holds_it(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "from numba import cuda\n"
        "tiles = [cuda.device_array(1000) for _ in range(3)]\n"
        "cuda.device_array(2**40)\n"
    )
    report = drykernel.run(program, quiet=True)
    [finding] = report.findings
    assert (report.exit_code, finding.kind, finding.count) == (1, "capacity", 1)
    assert "24,000 bytes held by 3 arrays from program.py:2" in finding.notes
    assert not report.problems


@pytest.mark.parametrize(("blocks", "threads"), [(2, 2), (3, 2), (2, 4)])
def test_an_index_that_forgets_the_block_is_not_blamed_on_a_loop(blocks, threads):
    out = [0] * blocks * threads

    def kernel(block, thread):
        out[thread] = block

    [finding] = drykernel.launch(kernel, blocks, threads).findings
    assert "count blocks too" in finding.help


def test_rows_that_are_one_list_are_named_as_the_cause():
    table = [[0] * 2] * 2

    def kernel(block, thread):
        table[block][thread] = block

    [finding] = drykernel.launch(kernel, 2, 2).findings
    assert "all one list" in finding.help


def test_the_default_stream_follows_streams_that_an_earlier_launch_in_it_followed():
    with drykernel.check(strict=True):
        from numba import cuda

        @cuda.jit
        def bump(counts, i):
            counts[i] += 1

        counts = cuda.to_device(np.zeros(3))
        for i in range(3):
            bump[1, 1, cuda.stream()](counts, i)
        for i in range(3):
            bump[1, 1](counts, i)
            bump[1, 1, cuda.stream()](counts, i)
        assert counts.copy_to_host().tolist() == [3, 3, 3]


def test_a_flag_that_is_tested_and_set_plainly_is_advised_to_be_atomic():
    with pytest.raises(drykernel.FaultsFoundError), drykernel.check(quiet=True) as report:
        from numba import cuda

        @cuda.jit
        def search(found):
            if found[0] == 0 and cuda.grid(1) == 3:
                found[0] = 1

        search[4, 1](cuda.to_device(np.zeros(1)))
    assert "for a flag" in report.findings[0].help


@pytest.mark.parametrize(("wait", "kinds"), [("pass", ["leftover"]), ("cuda.synchronize()", [])])
def test_launches_that_die_with_a_worker_are_not_dropped_silently(command, wait, kinds):
    outcome = command.run_source(f"""
        import multiprocessing, os, signal
        from numba import cuda

        @cuda.jit
        def kernel():
            pass

        def work():
            kernel[1, 1]()
            {wait}
            os.kill(os.getpid(), signal.SIGTERM)

        multiprocessing.get_context("fork").Process(target=work).start()
    """)
    assert [finding["kind"] for finding in outcome.report["findings"]] == kinds


def test_a_pool_task_has_its_launches_run_before_its_result_arrives(command):
    outcome = command.run_source("""
        import multiprocessing, os, signal
        from numba import cuda

        @cuda.jit
        def kernel(values):
            values[4] = 1

        def work():
            kernel[1, 1](cuda.device_array(4))
            return os.getpid()

        pool = multiprocessing.get_context("fork").Pool(1)
        os.kill(pool.apply(work), signal.SIGKILL)
        os._exit(0)
    """)
    assert [finding["kind"] for finding in outcome.report["findings"]] == ["out-of-bounds"]
