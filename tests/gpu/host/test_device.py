"""The queue, the limits and the life of the one device."""

import asyncio
import gc
import os
import threading
import weakref

import numpy as np
import pytest

from drykernel.core.errors import RunAborted, UnsupportedError
from drykernel.core.session import Options, Session, activated
from drykernel.targets.gpu import copies
from drykernel.targets.gpu.arch import GIB
from drykernel.targets.gpu.device import current_device
from drykernel.targets.gpu.driver_errors import CudaAPIError
from drykernel.targets.gpu.kernel import Geometry, KernelCall

ONE = np.array(1, np.uint8)


def test_work_runs_only_when_it_is_awaited(cuda):
    device, ran = current_device(), []
    first, second = device.create_stream(), device.create_stream()
    for stream in (first, second):
        call = KernelCall("mark", lambda stream=stream: ran.append(stream), (), None)
        device.launch(call, Geometry((1, 1, 1), (1, 1, 1)), stream)
    assert ran == []
    device.synchronize(second)
    assert ran == [second]


@pytest.mark.parametrize(("blocking", "expected"), [(True, []), (False, ["race error"])])
def test_only_blocking_streams_wait_for_a_plain_upload(found, blocking, expected):
    device = current_device()
    view = device.allocate(8).view()
    copies.upload(view, np.zeros(8, np.uint8))
    copies.fill(view, ONE, device.create_stream(blocking=blocking))
    assert found() == expected


def test_a_long_queue_runs_early_and_still_orders_nothing(found):
    device = current_device()
    view, busy = device.allocate(8).view(), device.create_stream()
    for _ in range(1000):
        copies.fill(view, ONE, busy)
    assert device.queue.num_pending <= 256
    copies.fill(view, ONE + 1, device.create_stream())
    assert found() == ["race error"]


@pytest.mark.parametrize(
    ("geometry", "options", "code", "text"),
    [
        (Geometry((1, 1, 1), (32, 32, 2)), {}, 1, "2,048 threads in a block"),
        (Geometry((1, 1, 1), (1, 1, 65)), {}, 1, "65 threads along z"),
        (Geometry((1, 65536, 1), (1, 1, 1)), {}, 1, "65,536 blocks along y"),
        (Geometry((1, 1, 1), (1, 0, 1)), {}, 1, "0 threads along y"),
        (
            Geometry((1, 1, 1), (1, 1, 1), 40_000),
            {"static_shared_bytes": 10_000},
            1,
            "50,000 bytes of shared",
        ),
        (Geometry((217, 1, 1), (1024, 1, 1)), {"cooperative": True}, 720, "holds 216 at once"),
    ],
)
def test_a_launch_past_a_limit_runs_nothing(found, geometry, options, code, text):
    device = current_device()
    with pytest.raises(CudaAPIError, match=text) as caught:
        device.launch(KernelCall("kernel", pytest.fail, (), None, **options), geometry, device.default_stream)
    assert caught.value.code == code
    assert found() == ["invalid-launch error"]


def test_more_than_the_device_holds_is_a_warning_if_the_program_handles_it(cuda, found):
    with pytest.raises(CudaAPIError, match="OUT_OF_MEMORY"):
        cuda.device_array(41 * GIB, np.uint8)
    assert found() == ["capacity warning"]


def test_more_than_this_computer_holds_is_refused(cuda, monkeypatch):
    allocator = current_device().allocator
    monkeypatch.setattr(allocator, "limit_bytes", allocator.held_bytes + 2500)
    for _ in range(10):
        cuda.to_device(np.zeros(1000, np.uint8), stream=cuda.stream())
    with pytest.raises(UnsupportedError, match="more than this computer can check"):
        cuda.device_array(GIB, np.uint8)


def test_free_memory_follows_allocations(cuda):
    array = cuda.device_array(1000, np.uint8)
    before = cuda.current_context().get_memory_info()
    del array
    assert cuda.current_context().get_memory_info().free >= before.free + 1000


def test_each_session_has_its_own_names_times_and_architecture(cuda):
    def run(arch):
        with activated(Session(Options(arch=arch))) as session:
            start, end = cuda.event(), cuda.event()
            start.record()
            array = cuda.to_device(np.ones(4))
            end.record()
            session.finish()
            elapsed = start.elapsed_time(end)
            assert "not device times" in session.notes[0]
            return array.region.name, elapsed, cuda.get_current_device().MULTIPROCESSOR_COUNT

    first, second = run("sm_80"), run("sm_75")
    assert first[:2] == second[:2]
    assert (first[0], first[2], second[2]) == ("#1", 108, 40)


def test_arrays_stay_readable_after_their_session():
    from drykernel.targets.gpu.numba_cuda.host.allocation import to_device

    with activated(Session()) as session:
        array = to_device(np.arange(3))
        session.finish()
    assert array.copy_to_host().tolist() == [0, 1, 2]


def test_timing_events_that_nothing_waited_for_warns(cuda, found):
    start, end = cuda.event(), cuda.event()
    start.record()
    end.record()
    assert start.elapsed_time(end) > 0
    assert found() == ["misuse warning"]


def test_a_callback_sees_the_streams_results(cuda, found):
    stream, host, seen = cuda.stream(), cuda.pinned_array(4), []
    cuda.to_device(np.ones(4)).copy_to_host(host, stream=stream)
    stream.add_callback(lambda *arguments: seen.append((*arguments, host.sum())), "tag")
    assert seen == [(stream, 0, "tag", 4)]
    assert found() == []


def test_a_callback_must_not_call_cuda(cuda, found):
    with pytest.warns(UserWarning, match="NOT_PERMITTED"):
        cuda.stream().add_callback(lambda *_: cuda.synchronize())
    assert found() == ["misuse error"]


def test_awaiting_a_stream_orders_the_host(cuda, found):
    async def fetch():
        stream, host = cuda.stream(), cuda.pinned_array(4)
        cuda.to_device(np.ones(4)).copy_to_host(host, stream=stream)
        assert await stream.async_done() is stream
        return host.sum()

    assert asyncio.run(fetch()) == 4
    assert found() == []


def test_the_device_is_usable_after_a_deadlock(cuda, found):
    @cuda.jit
    def stuck(flag):
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass

    flag = cuda.to_device(np.zeros(1, np.int32))
    stuck[1, 1, cuda.stream()](flag)
    with pytest.raises(RunAborted):
        flag.copy_to_host()
    assert cuda.to_device(np.ones(1))[0] == 1
    assert found() == ["deadlock error"]


def test_threads_share_the_device(cuda, found):
    totals = {}

    def work(number):
        stream = cuda.per_thread_default_stream()
        for _ in range(20):
            back = cuda.to_device(np.full(8, number), stream).copy_to_host(stream=stream)
            stream.synchronize()
            totals[number] = back.sum()

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: 8 * number for number in range(4)}
    assert found() == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_run_its_parents_queue(cuda):
    array = cuda.to_device(np.zeros(1))
    array.setitem(0, 5, stream=cuda.stream())
    child = os.fork()
    if child == 0:
        try:
            os._exit(int(array[0]))
        finally:
            os._exit(99)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    assert array[0] == 5


def test_a_finished_launch_keeps_no_array_alive(cuda):
    @cuda.jit
    def bump(x):
        x[0] += 1

    array = cuda.to_device(np.zeros(1))
    bump[1, 1](array)
    array = cuda.to_device(np.zeros(1))
    region = weakref.ref(array.region)
    gc.disable()
    try:
        bump[1, 1](array)
        del array
        cuda.synchronize()
        assert region() is None
    finally:
        gc.enable()
