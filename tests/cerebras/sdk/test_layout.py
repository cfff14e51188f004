"""Programs that the host lays out with SdkLayout."""

import contextlib
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest

import drykernel
from drykernel.core.errors import DrykernelError, RunAborted

# Adds `bias` to each of four wavelets, in the 2.x dialect.
ADD = """
param rx: u16;
param tx: u16;
export var bias: [4]f32;
const in_q = @get_input_queue(2);
const out_q = @get_output_queue(2);
const input = @get_dsd(fabin_dsd, .{ .extent = 4, .fabric_color = @get_color(rx), .input_queue = in_q });
const output = @get_dsd(fabout_dsd, .{ .extent = 4, .fabric_color = @get_color(tx), .output_queue = out_q });
const biases = @get_dsd(mem1d_dsd, .{ .base_address = &bias, .extent = 4 });
const add_id = @get_local_task_id(8);
task add() void { @fadds(output, input, biases, .{ .async = true, .activate = add_id }); }
comptime {
  @bind_local_task(add, add_id);
  @activate(add_id);
  @initialize_queue(in_q, .{ .color = @get_color(rx) });
  if (@is_arch("wse3")) { @initialize_queue(out_q, .{ .color = @get_color(tx) }); }
}
"""
# Sends `data`, or else receives it, in the 1.x dialect.
END = """
param link: color;
param sends: u16;
export var data: [4]f32;
const in_q = @get_input_queue(2);
const out_q = @get_output_queue(2);
const input = @get_dsd(fabin_dsd, .{ .extent = 4, .fabric_color = link, .input_queue = in_q });
const output = @get_dsd(fabout_dsd, .{ .extent = 4, .fabric_color = link, .output_queue = out_q });
const items = @get_dsd(mem1d_dsd, .{ .base_address = &data, .extent = 4 });
const move_id = @get_local_task_id(8);
task move() void {
  if (sends == 1) { @fmovs(output, items, .{ .async = true }); }
  if (sends == 0) { @fmovs(items, input, .{ .async = true }); }
}
comptime {
  @bind_local_task(move, move_id);
  @activate(move_id);
  @initialize_queue(in_q, .{ .color = link });
  if (@is_arch("wse3")) { @initialize_queue(out_q, .{ .color = link }); }
}
"""
HOST = """\
import numpy as np, drykernel
from cerebras.geometry.geometry import IntRectangle, IntVector
from cerebras.sdk.runtime.sdkruntimepybind import *
platform = get_platform(None, SimfabConfig(), SdkTarget.{arch})
layout = SdkLayout(platform)
TO_CORE, FROM_CORE = [RoutingPosition().add_output(Route.RAMP)], [RoutingPosition().add_input(Route.RAMP)]
x, y = np.arange(8, dtype="f4"), np.zeros(8, "f4")

def adder(name, at, bias, rx=None, tx=None, size=4):
    region = layout.create_code_region("add.csl", name, 1, 1)
    region.place(*at)
    rx, tx = region.color("rx", rx), region.color("tx", tx)
    region.set_param_all(rx)
    region.set_param_all(tx)
    region.set_symbol_all("bias", np.full(4, bias, "f4"), 4, 1)
    return (region.create_input_port(rx, Edge.LEFT, TO_CORE, size),
            region.create_output_port(tx, Edge.RIGHT, FROM_CORE, size))

def end(name, width, height, sends):
    region = layout.create_code_region("end.csl", name, width, height)
    link = region.color("link")
    region.set_param_all(link)
    region.set_param_all("sends", sends)
    return region, link

def start():
    runtime = SdkRuntime(layout.compile("out"), platform, memcpy_required=False)
    runtime.load()
    runtime.run()
    return runtime
"""
ONE_ADDER = """
rx, tx = adder("a", (1, 0), 1)
source, sink = layout.create_input_stream(rx), layout.create_output_stream(tx)
runtime = start()
"""
ARCHS = pytest.mark.parametrize("arch", ["WSE2", "WSE3"])


@pytest.fixture
def run(project):
    Path("add.csl").write_text(ADD)
    Path("end.csl").write_text(END)

    def run_host(*parts, arch="WSE3", endings=(drykernel.FaultsFoundError, RunAborted)):
        Path("host.py").write_text(HOST.format(arch=arch) + "\n".join(map(textwrap.dedent, parts)))
        names = {}
        with contextlib.suppress(*endings), drykernel.check(quiet=True) as report:
            names = runpy.run_path(str(project.folder / "host.py"))
        return report, names

    return run_host


def clean(result):
    report, names = result
    assert (report.verdict, report.findings) == ("clean", []), report.text()
    return names


@ARCHS
@pytest.mark.parametrize("second", [(3, 2), (7, 5), (1, 4), (2, 1)])
def test_connected_regions_form_a_pipeline_wherever_they_lie(run, arch, second):
    host = f"""
        (rx, middle), (onward, tx) = adder("a", (2, 2), 1), adder("b", {second}, 10)
        layout.connect(middle, onward)
        source = layout.create_input_stream(rx, IntVector(0, 6))
        sink = layout.create_output_stream(tx)
        runtime = start()
        runtime.send(source, x)
        runtime.receive(sink, y, 8)
        runtime.stop()
    """
    assert clean(run(host, arch=arch))["y"].tolist() == list(range(11, 19))


@pytest.mark.parametrize("place", [(0, 4), (5, 6)])
@pytest.mark.parametrize("edge", ["TOP", "BOTTOM"])
def test_wide_ports_are_joined_pe_by_pe(run, place, edge):
    host = f"""
        (top, out), (bottom, into) = end("top", 2, 1, 1), end("bottom", 2, 1, 0)
        top.place(2, 1)
        bottom.place{place}
        top.set_symbol_all("data", x, 8, 1)
        layout.connect(top.create_output_port(out, Edge.{edge}, FROM_CORE, 8),
                       bottom.create_input_port(into, Edge.TOP, TO_CORE, 8))
        runtime = start()
        runtime.stop()
        y = [runtime.read_symbol({place[0]} + i, {place[1]}, "data", "f4").tolist() for i in range(2)]
    """
    assert clean(run(host))["y"] == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_matrix_is_cut_into_a_block_for_each_pe(run):
    host = """
        region, _ = end("r", 2, 2, 2)
        region.set_symbol_all("data", np.arange(16, dtype="f4"), 4, 4)
        runtime = start()
        runtime.stop()
        y = runtime.read_symbol(1, 0, "data", "f4"), runtime.read_symbol(0, 1, "data", "f4")
    """
    assert np.array_equal(clean(run(host))["y"], [[2, 3, 6, 7], [8, 9, 12, 13]])


@ARCHS
def test_later_paint_and_parameters_override_earlier_ones(run, arch):
    host = """
        region, link = end("r", 4, 1, 2)
        region.set_param(IntVector(0, 0), "sends", 1)
        region.set_param_range(IntRectangle(IntVector(2, 0), IntVector(4, 1)), "sends", 0)
        def way(rx, *tx):
            return [RoutingPosition().set_input([rx]).set_output(tx)]
        last = get_edge_routing(Edge.RIGHT, way(Route.WEST, Route.RAMP))
        region.paint_all(link, way(Route.WEST, Route.EAST, Route.RAMP), [last])
        region.paint(IntVector(0, 0), link, way(Route.RAMP, Route.EAST))
        region.paint_range(IntRectangle(IntVector(1, 0), IntVector(2, 1)), link, way(Route.WEST, Route.EAST))
        region.set_symbol_all("data", np.arange(16, dtype="f4"), 16, 1)
        runtime = start()
        runtime.stop()
        y = [runtime.read_symbol(i, 0, "data", "f4")[1] for i in range(4)]
    """
    assert clean(run(host, arch=arch))["y"] == [1, 5, 1, 1]


def test_regions_stack(run):
    host = """
        regions = [end(name, 2, 3, 2)[0] for name in "abc"]
        y = layout.hstack(regions[:2], IntVector(1, 1)), layout.vstack(regions[1:])
        runtime = start()
        runtime.stop()
    """
    names = clean(run(host))
    assert (names["y"], [region.origin for region in names["regions"]]) == ((4, 6), [(1, 1), (3, 1), (3, 4)])


def test_polling_a_receive_before_its_data_is_sent_is_no_deadlock(run):
    host = """
        task = runtime.receive(sink, y, 8, nonblock=True)
        early = runtime.is_task_done(task)
        runtime.send(source, x, nonblock=True)
        while not runtime.is_task_done(task):
            pass
        total = y.sum()
        runtime.stop()
    """
    names = clean(run(ONE_ADDER, host))
    assert (names["early"], names["total"]) == (False, 36)


def test_a_receive_may_be_posted_before_its_data_is_sent(run):
    host = """
        runtime.receive(sink, y[:4], 4, nonblock=True)
        last = runtime.receive(runtime.get_port_id(sink), y[4:], 4, nonblock=True)
        runtime.send(source, x, nonblock=True)
        runtime.task_wait(last)
        total = y.sum()
        runtime.stop()
    """
    names = clean(run(ONE_ADDER, host))
    assert (names["y"].tolist(), names["total"]) == (list(range(1, 9)), 36)


@pytest.mark.parametrize(
    ("host", "kinds"),
    [
        ("runtime.send(source, x, 4); runtime.receive(sink, y, 8)", ["error deadlock"]),
        ("runtime.send(source, x); runtime.receive(sink, y, 4)", ["warning leftover"]),
        (
            "runtime.send(source, x); runtime.receive(sink, y, 8, nonblock=True)\nprint(y[0])",
            ["error early-read"],
        ),
        ("runtime.send(sink, x)", ["error misuse"]),
        ("runtime.send('nowhere', x)", ["error misuse"]),
        ("runtime.send(source, x, 9)", ["error out-of-bounds"]),
        (
            "drykernel.expect(sink, x); runtime.send(source, x); runtime.receive(sink, y, 8)",
            ["error mismatch"],
        ),
        ("drykernel.expect(sink, x + 1); runtime.send(source, x); runtime.receive(sink, y, 8)", []),
    ],
)
def test_faults_of_streams_are_found(run, project, host, kinds):
    endings = (drykernel.FaultsFoundError, RunAborted, RuntimeError)
    report, _ = run(ONE_ADDER, host, "runtime.stop()", endings=endings)
    assert project.kinds(report) == kinds, report.text()


def test_a_deadlock_names_the_stream_that_ran_dry(run):
    report, _ = run(ONE_ADDER, "runtime.receive(sink, y, 4)")
    assert "the host has streamed no more on `a_rx`" in report.findings[0].message


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ("adder('a', (1, 1), 0); adder('b', (1, 1), 0)", r"`a` and region `b` overlap at PE \(1,1\)"),
        ("layout.connect(adder('a', (1, 1), 0)[1], adder('b', (4, 1), 0, size=5)[0])", "data size of 4"),
        ("layout.connect(*adder('a', (1, 1), 0))", "must be an output port"),
        ("Color('c', 24)", "from 0 to 23"),
        ("end('r', 1, 1, 2)[0].set_param(IntVector(1, 0), 'sends', 0)", "do not lie in region `r`"),
        ("end('r', 3, 1, 2)[0].set_symbol_all('data', x, 8, 1)", "do not divide"),
        ("end('r', 1, 1, 2)[0].set_symbol_all('data', x, 8, 1)", "32 bytes for `data`"),
        ("end('r', 1, 1, 2)[0].set_symbol_all('dada', x, 8, 1)", "no variable `dada`"),
        ("layout.create_code_region('end.csl', 'r', 1, 1)", "was given no value"),
        ("layout.create_code_region('missing.csl', 'r', 1, 1)", "cannot read"),
        (
            "r, _ = end('r', 1, 1, 2)\nfor i in range(24): r.paint_all(Color(f'c{i}'), TO_CORE)",
            "no color is left",
        ),
        ("end('r', 1, 1, 2)[0].paint_all(Color('c', 10), TO_CORE + FROM_CORE)", "has no switches"),
        ("", "no code region"),
    ],
)
def test_a_wrong_layout_is_invalid(run, host, message):
    with pytest.raises(drykernel.InvalidInputError, match=message):
        run(host, "start()")


@pytest.mark.parametrize(
    ("host", "named"),
    [
        ("get_platform('name')", "real system"),
        ("layout.create_input_stream(adder('a', (0, 0), 0)[0])", "no free path"),
        ("SdkCompileArtifacts('out')", "from a path"),
        ("layout.create_input_stream_from_loc(IntVector(0, 0), Color('c'))", "from_loc"),
        ("layout.connect(adder('a', (1, 1), 0, tx=1)[1], adder('b', (4, 1), 0, rx=2)[0])", "1 into color 2"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(run, host, named):
    with pytest.raises(DrykernelError, match=f"{named}.* is not modelled"):
        run(host, "start()")
