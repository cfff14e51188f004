"""Copies, streams and launches, and the checks of their arguments."""

import numpy as np
import pytest

STAMP = "for (@range(u16, 2)) |k| { data[k] = @as(i32, 100 * at.get_y_coord() + 10 * at.get_x_coord() + k); }"
GRID = {"width": 3, "height": 2, "length": 2, "element": "i32"}
READ_ALL = """
got = np.zeros(12, np.int32)
runtime.memcpy_d2h(got, data, 0, 0, 3, 2, 2, **COPY)
runtime.stop()
"""


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("ROW_MAJOR", [10, 11, 20, 21, 110, 111, 120, 121]),
        ("COL_MAJOR", [10, 110, 20, 120, 11, 111, 21, 121]),
    ],
)
def test_orders_of_a_region(project, order, expected):
    host = f"""
        COPY["order"] = MemcpyOrder.{order}
        got, again = np.zeros(8, np.int32), np.zeros(8, np.int32)
        runtime.launch("work", nonblock=False)
        runtime.memcpy_d2h(got, data, 1, 0, 2, 2, 2, **COPY)
        runtime.memcpy_h2d(data, got, 0, 0, 2, 2, 2, **COPY)
        runtime.memcpy_d2h(again, data, 0, 0, 2, 2, 2, **COPY)
        runtime.stop()
    """
    report = project.run(host, STAMP, declarations='const at = @import_module("<layout>");', **GRID)
    assert report.findings == [], report.text()
    assert project.names["got"].tolist() == project.names["again"].tolist() == expected
    assert report.launches[0].work["merge"] == "host"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("rowbcast(data, np.int32([1, 2, 3, 4]), 0, 0, 3, 2, 2", [1, 2] * 3 + [3, 4] * 3),
        ("colbcast(data, np.int32([1, 2, 3, 4, 5, 6]), 0, 0, 3, 2, 2", [1, 2, 3, 4, 5, 6] * 2),
        ("stride(data, np.int32([1, 2, 3, 4]), 0, 0, 3, 2, 2, 2, 2", [1, 2, 0, 0, 3, 4] + [0] * 6),
        ("stride(data, np.int32([1, 2, 3, 4]), 0, 0, 3, 2, 1, 2, 1", [1, 0, 0, 0, 3, 0, 2, 0, 0, 0, 4, 0]),
    ],
)
def test_broadcasts_and_strides(project, call, expected):
    project.run(f"runtime.memcpy_h2d_{call}, **COPY)" + READ_ALL, **GRID)
    assert project.names["got"].tolist() == expected


def test_halves_are_dense_on_the_device(project):
    host = """
        halves, words = np.zeros(4, np.uint32), np.zeros(2, np.uint32)
        runtime.memcpy_h2d(data, np.uint32([0x90001, 2, 3, 4]), 0, 0, 1, 1, 4, **HALVES)
        runtime.memcpy_d2h(halves, data, 0, 0, 1, 1, 4, **HALVES)
        runtime.memcpy_d2h(words, data, 0, 0, 1, 1, 2, **COPY)
        runtime.stop()
    """
    assert project.run(host, element="u16").findings == []
    assert project.names["halves"].tolist() == [1, 2, 3, 4]
    assert project.names["words"].tolist() == [0x20001, 0x40003]


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_streams_in_and_out(project, arch):
    declarations = """
        const inward = @get_color(@bitcast(u16, host.MEMCPYH2D_1));
        const outward = @get_color(@bitcast(u16, host.MEMCPYD2H_1));
        const incoming = @get_dsd(fabin_dsd, .{ .extent = 3, .input_queue = @get_input_queue(2) });
        const outgoing = host.get_streaming_fabout_dsd(outward, 3, @get_output_queue(3));
        comptime {
          @initialize_queue(@get_input_queue(2), .{ .color = inward });
          @initialize_queue(@get_output_queue(3), if (@is_arch("wse2")) .{} else .{ .color = outward });
        }
    """
    host = """
        STREAM, got = {**LATER, "streaming": True}, np.zeros(6, np.float32)
        runtime.launch("work", nonblock=True)
        runtime.memcpy_h2d(0, np.arange(6, dtype=np.float32), 0, 0, 2, 1, 3, **STREAM)
        runtime.memcpy_d2h(got, 1, 0, 0, 2, 1, 3, **STREAM)
        runtime.stop()
        drykernel.expect("color1", -np.arange(6, dtype=np.float32))
    """
    body = "@fnegs(outgoing, incoming, .{ .async = true });"
    report = project.run(host, body, declarations=declarations, width=2, arch=arch)
    assert report.findings == [], report.text()
    assert project.names["got"].tolist() == [0, -1, -2, -3, -4, -5]


@pytest.mark.parametrize(
    "call",
    [
        'launch("work", np.int16(-3), 2, 0.5, 70000',
        'call("work", [0xFFFD, 0x40000000, 0x3800, 70000]',
    ],
)
def test_launch_arguments_take_the_declared_types(project, call):
    host = f"""
        got = np.zeros(4, np.float32)
        runtime.{call}, nonblock=False)
        runtime.memcpy_d2h(got, data, 0, 0, 1, 1, 4, **COPY)
        runtime.stop()
    """
    body = "data = [4]f32{ @as(f32, a), b, @as(f32, c), @as(f32, d) };"
    report = project.run(host, body, parameters="a: i16, b: f32, c: f16, d: u32")
    assert project.names["got"].tolist() == [-3, 2, 0.5, 70000]
    assert report.findings == []


def test_a_host_that_never_stops_is_warned_and_its_launch_still_runs(project):
    report = project.run('runtime.launch("work", nonblock=True)', "@assert(data[0] == 1.0);")
    assert project.kinds(report) == ["error assertion", "warning misuse"]


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("runtime.memcpy_h2d(data, F[:3], 0, 0, 1, 1, 4, **COPY)", "layout-mismatch", "host array has 3"),
        ("runtime.memcpy_h2d(data, np.zeros(4), 0, 0, 1, 1, 4, **COPY)", "layout-mismatch", "float64"),
        ("runtime.memcpy_d2h(F, data, 0, 0, 1, 1, 4, **HALVES)", "layout-mismatch", "16-bit copy"),
        ("runtime.memcpy_d2h(F, data, 4, 1, 1, 1, 4, **COPY)", "invalid-launch", "outside the program"),
        ("runtime.memcpy_d2h(F, data, 0, 0, 0, 1, 4, **COPY)", "invalid-launch", "empty"),
        ("runtime.memcpy_h2d(data, np.zeros(5, 'f4'), 0, 0, 1, 1, 5, **COPY)", "out-of-bounds", "data"),
        ("runtime.memcpy_d2h(F, runtime.get_id('dta'), 0, 0, 1, 1, 4, **COPY)", "misuse", "None"),
        ("runtime.memcpy_d2h(F, 0, 0, 0, 1, 1, 4, **{**COPY, 'streaming': True})", "misuse", "color 0"),
        ("runtime.launch('wrok', 1, nonblock=False)", "invalid-launch", "did you mean `work`"),
        ("runtime.launch('work', nonblock=False)", "invalid-launch", "takes 1 argument"),
        ("runtime.launch('work', 1.5, nonblock=False)", "invalid-launch", "no i16"),
        ("runtime.launch('work', 70000, nonblock=False)", "invalid-launch", "no i16"),
        ("runtime.run()", "misuse", "out of order"),
        ("runtime.stop(); runtime.launch('work', 1, nonblock=False)", "misuse", "out of order"),
    ],
)
def test_a_wrong_call_is_one_error_at_its_line(project, line, kind, words):
    report = project.run(f"F = np.zeros(4, np.float32)\n{line}", parameters="n: i16")
    assert (project.kinds(report), report.problems) == ([f"error {kind}"], []), report.text()
    assert line in project.lines(report.errors[0])
    assert words in report.text()


def test_commands_need_a_running_program(project):
    report = project.run("runtime.load()\nruntime.launch('work', nonblock=False)", started=False)
    assert "`run()` has not been called" in report.errors[0].message


def test_the_host_may_change_directory_before_it_loads(project):
    host = """
        import os
        from cerebras.sdk.debug.debug_util import debug_util
        os.chdir("out")
        runtime.load(); runtime.run(); runtime.launch("work", nonblock=False); runtime.stop()
        got = debug_util(".").get_symbol(5, 1, "data", np.float32)
        same = runtime.read_symbol(1, 0, "data", "float32")
    """
    project.run(host, "data[2] = 7.0;", width=2, started=False)
    assert project.names["got"].tolist() == project.names["same"].tolist() == [0, 0, 7, 0]


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("for (@range(i16, 4)) |i| { data[i] = 1.0; }", []),
        ("for (@range(i16, 3)) |i| { data[i] = 1.0; }", ["error unwritten-output"]),
        ("for (@range(i16, 5)) |i| { data[i % 4] = 1.0; }", ["error duplicate-write"]),
    ],
)
def test_once_counts_the_writes_of_a_symbol(project, body, kinds):
    host = """
        drykernel.expect("data", once=True)
        runtime.launch("work", nonblock=False)
        runtime.memcpy_d2h(np.zeros(8, np.float32), data, 0, 0, 2, 1, 4, **COPY)
        runtime.stop()
    """
    report = project.run(host, body, width=2)
    assert (project.kinds(report), report.problems) == (kinds, []), report.text()


def test_expect_sees_halves_as_the_symbols_type(project):
    host = """
        got = np.zeros(4, np.uint32)
        runtime.launch("work", nonblock=False)
        runtime.memcpy_d2h(got, data, 0, 0, 1, 1, 4, **HALVES)
        runtime.stop()
        drykernel.expect(got, np.float16([0, 1.5, 0, 2]))
    """
    report = project.run(host, "data[1] = 1.5;\ndata[3] = 3.0;", element="f16")
    assert project.kinds(report) == ["error mismatch"], report.text()
    assert project.lines(report.errors[0]) == ["data[3] = 3.0;"]
    assert np.uint32(0x3E00) in project.names["got"]
