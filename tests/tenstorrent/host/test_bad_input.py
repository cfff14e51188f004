"""What the command says, and how it exits, when a program cannot be run or does not end."""

import pytest


@pytest.fixture
def run_kernel(command, programs):
    def run(file, *words, options=()):
        return command.run(*options, programs / "one_kernel.py", "--", file, *words)

    return run


def lines_of(outcome):
    (finding,) = outcome.report["findings"]
    return {at["line"] for at in finding["locations"] if at["file"].endswith("faulty.cpp")}


def test_a_missing_kernel_file(run_kernel):
    outcome = run_kernel("kernels/absent.cpp")
    assert outcome.code == 2
    assert "no kernel file `kernels/absent.cpp`" in outcome.stderr


def test_a_kernel_that_does_not_compile(command, run_kernel):
    outcome = run_kernel(command.write("typo.cpp", "void kernel_main() {\n    int count = cuont + 1;\n}\n"))
    assert outcome.code == 2
    assert "typo.cpp:2" in outcome.stderr
    assert "cuont" in outcome.stderr


def test_an_unmodelled_kernel_call(command, run_kernel):
    outcome = run_kernel(command.write("far.cpp", "void kernel_main() {\n    eth_send_bytes(0, 0, 16);\n}\n"))
    assert outcome.code == 3
    assert "`eth_send_bytes`" in outcome.stderr
    assert "far.cpp:2" in outcome.stderr


def test_an_unmodelled_host_header(command):
    outcome = command.run(command.write("host.cpp", "#include <tt-metalium/sub_device.hpp>\nint main() {}\n"))
    assert outcome.code == 3
    assert "tt-metalium/sub_device.hpp" in outcome.stderr


def test_an_unmodelled_ttnn_operation(command):
    outcome = command.run_source("import ttnn\nttnn.exp(ttnn.zeros([32, 32]))\n")
    assert outcome.code == 3
    assert "`ttnn.exp` is not modelled" in outcome.stderr


def test_a_crash(run_kernel, marked_lines):
    outcome = run_kernel("faulty.cpp", 0)
    assert outcome.code == 1
    assert lines_of(outcome) == marked_lines("faulty.cpp", "crash")


def test_a_loop_that_provably_never_ends(run_kernel, marked_lines):
    outcome = run_kernel("faulty.cpp", 1, options=("--timeout", 60))
    assert (outcome.code, outcome.report["findings"][0]["kind"]) == (1, "deadlock"), outcome.stderr
    assert lines_of(outcome) == marked_lines("faulty.cpp", "loop")


def test_a_loop_that_keeps_counting_meets_the_time_out(run_kernel):
    outcome = run_kernel("faulty.cpp", 2, options=("--timeout", 2))
    assert outcome.code == 3
    assert "time-out: the program was still running after 2 s" in outcome.stderr


def test_a_kernel_given_as_text_is_reported_at_the_hosts_line(command):
    outcome = command.run_source(
        '''
        import ttnn

        TEXT = """
        void kernel_main() {
            cb_push_back(5, 1);
        }
        """
        device = ttnn.open_device(device_id=0)
        cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
        kernel = ttnn.KernelDescriptor(
            TEXT, ttnn.KernelDescriptor.SourceType.SOURCE_CODE, cores, config=ttnn.ReaderConfigDescriptor()
        )
        tensor = ttnn.zeros([32, 32], device=device)
        ttnn.generic_op([tensor, tensor], ttnn.ProgramDescriptor([kernel], [], []))
        '''
    )
    (at,) = outcome.report["findings"][0]["locations"]
    assert (at["file"][-3:], at["actor"]) == (".py", "reader on core (0,0)")
    assert "cb_push_back(5, 1);" in outcome.stderr
