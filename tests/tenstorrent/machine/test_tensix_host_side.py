"""Buffers, the queue, what is checked before a launch, and what is judged of a read-back."""

from dataclasses import replace

import numpy as np
import pytest

from drykernel.core.errors import InvalidInputError, RunAborted
from drykernel.core.expectations import Expectation
from drykernel.core.spans import Span
from drykernel.targets.tenstorrent.data_formats import DataFormat
from drykernel.targets.tenstorrent.machine.buffers import Sharding
from drykernel.targets.tenstorrent.machine.build import find_kernel
from drykernel.targets.tenstorrent.machine.program import CircularBufferSpec, DataMovementConfig, PageFormat

LINE = Span("host.py", 2)
PAGE = PageFormat(DataFormat.UInt32, 64)
BLOCKS = Sharding(((0, 0), (1, 0), (0, 1), (1, 1)), (5, 6), (3, 3))


@pytest.mark.parametrize("in_dram", [True, False])
@pytest.mark.parametrize("sharding", [None, Sharding(((0, 0), (1, 0)), (5, 6), (2, 4))])
def test_host_reads_what_it_wrote(rig, in_dram, sharding):
    buffer = rig.device.allocate(30 * 20, 20, in_dram, sharding)
    data = np.random.default_rng(0).integers(0, 256, 600, np.uint8)
    rig.queue.write(buffer, data, LINE)
    rig.queue.write(buffer, data[:50], LINE, offset_bytes=40)
    expected = np.concatenate([data[:40], data[:50], data[90:]])
    np.testing.assert_array_equal(rig.queue.read(buffer, LINE).data, expected)
    assert rig.findings == []


def test_block_shards_keep_their_shape_at_a_ragged_edge():
    banks, slots, reserved = BLOCKS.place(30)
    assert banks.reshape(5, 6).tolist() == [[0, 0, 0, 1, 1, 1]] * 3 + [[2, 2, 2, 3, 3, 3]] * 2
    assert (slots.reshape(5, 6)[4].tolist(), reserved) == ([3, 4, 5, 3, 4, 5], 9)


def test_dram_grows_upwards_l1_downwards_and_freed_room_is_reused(rig):
    assert rig.output.address == rig.input.address + 64
    assert rig.sharded.address == rig.device.arch.l1_bytes - 128
    rig.device.free(rig.input)
    assert rig.device.allocate(64, 64).address == rig.input.address


def test_buffer_that_does_not_fit_lists_the_holders(rig):
    with pytest.raises(RunAborted):
        rig.device.allocate(64 * 2**21, 2048, in_dram=False, span=LINE)
    assert rig.verdicts == [("error", "capacity")]
    assert rig.findings[0].notes == ("L1 buffer `#3` holds 128 bytes of each bank",)


def _add_cb(size_bytes, index=7, page=PAGE):
    return lambda program: program.circular_buffers.append(
        CircularBufferSpec(((0, 0),), size_bytes, {index: page})
    )


def _set_writer(**changes):
    return lambda program: program.kernels.append(replace(program.kernels.pop(), **changes))


@pytest.mark.parametrize(
    ("spoil", "kind", "words"),
    [
        (lambda program: program.kernels.clear(), "invalid-launch", "no kernel"),
        (
            _set_writer(config=DataMovementConfig(1, 1)),
            "invalid-launch",
            "RISCV_1 of core (0,0) is taken twice",
        ),
        (
            _set_writer(config=DataMovementConfig(0, 0)),
            "invalid-launch",
            "NoC 0 of core (0,0) is taken twice",
        ),
        (_set_writer(cores=((8, 0),)), "invalid-launch", "off the 8x8 grid"),
        (_set_writer(common_runtime_args=[0] * 340), "capacity", "342 run-time arguments"),
        (_add_cb(64, index=0), "invalid-launch", "CB 0 of core (0,0) is taken twice"),
        (_add_cb(64, index=32), "invalid-launch", "only 32"),
        (_add_cb(100), "invalid-launch", "no whole number of pages"),
        (_add_cb(1_394_688), "capacity", "need 1,395,328 bytes of L1, and 1,395,296 are free"),
        (lambda program: setattr(program.circular_buffers[3], "size_bytes", 256), "capacity", "has only 128"),
        (lambda program: setattr(program.semaphores[0], "id", 16), "capacity", "only 16"),
    ],
)
def test_invalid_program_is_not_launched(rig, spoil, kind, words):
    program = rig.program()
    spoil(program)
    with pytest.raises(RunAborted):
        rig.queue.launch(program, LINE)
    assert rig.verdicts == [("error", kind)]
    assert words in rig.findings[0].message


@pytest.mark.parametrize("use", [lambda rig: rig.queue.finish(LINE), lambda rig: rig.result()])
def test_queue_used_after_close(rig, use):
    rig.device.close(LINE)
    rig.device.free(rig.input)
    with pytest.raises(RunAborted):
        use(rig)
    assert rig.verdicts == [("error", "use-after-free")]


def test_kernel_uses_a_buffer_that_was_freed_before_the_launch(rig):
    rig.device.free(rig.input, LINE)
    rig.run()
    assert rig.verdicts == [("error", "use-after-free")]


def test_read_that_does_not_block_arrives_at_finish(rig):
    arrived = []
    readback = rig.queue.read(rig.input, LINE, blocking=False, deliver=arrived.append)
    assert (readback.done, arrived) == (False, [])
    rig.queue.finish(LINE)
    np.testing.assert_array_equal(arrived[0].view(np.uint32), rig.values)


def test_unwritten_page_is_a_warning_and_a_second_write_nothing(rig):
    rig.run("copy_all_but_the_last_page_and_the_first_twice")
    rig.result()
    assert rig.verdicts == [("warning", "unwritten-output")]
    assert rig.findings[0].notes == (
        "the first is out[48] and the last out[63]",
        "they lie in page 3 of its 4 pages",
    )


def test_undefined_padding_is_read_back_in_silence(rig):
    rig.run()
    rig.run("padding_is_passed_on")
    assert rig.result()[0] == 1
    assert rig.findings == []


@pytest.mark.parametrize("name", ["out", "#2"])
@pytest.mark.parametrize(
    ("case", "verdicts"),
    [
        ("plain_copy", []),
        (
            "copy_all_but_the_last_page_and_the_first_twice",
            [("error", "duplicate-write"), ("error", "unwritten-output")],
        ),
    ],
)
def test_once(make_rig, name, case, verdicts):
    rig = make_rig([Expectation(name, once=True)])
    rig.run(case)
    rig.result()
    rig.session.finish()
    assert rig.verdicts == verdicts
    assert len(rig.findings) == len(verdicts)
    assert rig.session.judgements


def test_expect_names_the_writer_of_a_wrong_element(make_rig, tmp_path):
    expected = np.arange(100, 164, dtype=np.uint32)
    expected[20] = 0
    np.save(tmp_path / "expected.npy", expected)
    rig = make_rig([Expectation("out", str(tmp_path / "expected.npy"))])
    rig.run()
    rig.result()
    rig.session.finish()
    assert rig.verdicts == [("error", "mismatch")]
    assert rig.findings[0].locations[0].label == "out[20] was last written by reader on core (0,0)"


def test_missing_kernel_file(rig):
    with pytest.raises(InvalidInputError, match=r"there is no kernel file `nowhere\.cpp`"):
        find_kernel("nowhere.cpp", LINE)
