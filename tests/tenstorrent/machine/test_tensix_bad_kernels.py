"""Kernels that never end, do not compile, or call what is not modelled."""

import signal

import pytest

from drykernel.core.errors import InvalidInputError, UnsupportedError
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.machine.program import READER, ComputeConfig, Kernel, Program

ENDLESS = """
    from pathlib import Path
    from drykernel.targets.tenstorrent.machine.device import Device
    from drykernel.targets.tenstorrent.machine import program as p

    cores = ((0, 0), (1, 0))
    kernels = [p.Kernel(Path(f"{name}.cpp").absolute(), cores, config)
               for name, config in (("waiter", p.READER), ("counter", p.WRITER))]
    program = p.Program(kernels, semaphores=[p.SemaphoreSpec(0, cores)])
    Device().queue.launch(program, None)
"""


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("noc_async_read_pcie(0, 0, 4);", UnsupportedError, "noc_async_read_pcie"),
        ("Noc().async_teleport();", UnsupportedError, "async_teleport"),
        ("noc_inline_dw_write(get_noc_addr(0x80000), 1, 0x3);", UnsupportedError, "only some bytes"),
        ("ckernel::mailbox_write(1, 0);", UnsupportedError, "a mailbox"),
        ("tile_regs_acquire();", InvalidInputError, "is for compute kernels"),
        ("cb_push_back(0, num_tiles);", InvalidInputError, "num_tiles"),
        ("get_compile_time_arg_val(0);", InvalidInputError, "has not set this compile-time argument"),
    ],
)
def test_refusal_names_the_call_and_its_line(rig, tmp_path, body, error, words):
    source = tmp_path / "kernel.cpp"
    source.write_text(f"void kernel_main() {{\n    {body}\n}}\n")
    with pytest.raises(error, match=words) as raised:
        rig.queue.launch(Program([Kernel(source, ((0, 0),), READER)]), Span("host.py", 1))
    assert (raised.value.span.file, raised.value.span.line) == (str(source), 2)


def test_a_noc_call_in_a_compute_kernel_is_the_programs_mistake(rig, tmp_path):
    source = tmp_path / "kernel.cpp"
    source.write_text("void kernel_main() { noc_async_read_barrier(); }\n")
    with pytest.raises(InvalidInputError, match="is for data-movement kernels"):
        rig.queue.launch(Program([Kernel(source, ((0, 0),), ComputeConfig())]), Span("host.py", 1))


def test_interrupt_tells_where_each_processor_stands(command):
    command.write("waiter.cpp", "void kernel_main() {\n    Semaphore<>(0).wait(1);\n}\n")
    command.write(
        "counter.cpp",
        'void kernel_main() {\n    DPRINT("up\\n");\n    for (volatile uint64_t n = 0;;) n = n + 1;\n}\n',
    )
    process = command.start(
        command.write("host.py", ENDLESS), env={"TT_METAL_DPRINT_CORES": "all", "PYTHONUNBUFFERED": "1"}
    )
    assert process.stdout.readline().endswith("up\n")
    process.send_signal(signal.SIGINT)
    stderr = command.finish(process).stderr
    assert "waiter on core (0,0) needs semaphore 0 to be 1; it is 0 (likewise on 1 more core)" in stderr
    assert "counter on core (0,0) is running" in stderr
