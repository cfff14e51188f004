"""The machine's builtins, compiled and run on one PE."""

import numpy as np
import pytest

ARRAYS = """var a = [8]f32{ 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0 }; var out = @zeros([4]f32);
var one: i16 = 1; var two: u16 = 2;
const m = @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{4} -> a[i] });
const o = @get_dsd(mem1d_dsd, .{ .base_address = &out, .extent = 4 });
const dest = @get_dsr(dsr_dest, 1); const src = @get_dsr(dsr_src1, 1);
fn mad(x: f32, k: f32, y: f32) f32 { return x * k + y; }
fn add(x: f32, sum: *f32) f32 { return x + sum.*; }
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("@fmacs(o, m, m, 2.0);", [3, 6, 9, 12]),
        ("@fsubs(o, 10.0, m);", [9, 8, 7, 6]),
        ("@fadds(&out[1], out[1], m);", [0, 10, 0, 0]),
        ("@fmovs(o, @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{4} -> a[7 - 2 * i] }));", [8, 6, 4, 2]),
        ("@fmovs(o, @get_dsd(mem4d_dsd, .{ .tensor_access = |i,j|{2,2} -> a[i + 4 * j] }));", [1, 5, 2, 6]),
        (
            "@fmovs(o, @get_dsd(mem1d_dsd, .{ .base_address = &a, .extent = two, .offset = one,"
            " .stride = @as(i8, two) }));",
            [2, 4, 0, 0],
        ),
        ("@fmovs(o, @increment_dsd_offset(m, 3, f32));", [4, 5, 6, 7]),
        (
            "var d = m; d = @increment_dsd_offset(d, one, f32); d = @set_dsd_stride(d, 2); @fmovs(o, d);",
            [2, 4, 6, 8],
        ),
        (
            "var d = m; const shorter = @set_dsd_length(d, two); @fmovs(o, d); @fnegs(o, shorter);",
            [-1, -2, 3, 4],
        ),
        ("@fmovs(@set_dsd_base_addr(@increment_dsd_offset(m, 2, f32), out), m);", [1, 2, 3, 4]),
        ("@map(mad, m, 10.0, m, o);", [11, 22, 33, 44]),
        ("@map(add, m, &out[0], &out[0]);", [10, 0, 0, 0]),
        ("@map(mad, m, 1.0, @set_dsd_length(m, two), o);", [2, 4, 0, 0]),
        (
            "@load_to_dsr(dest, o); @load_to_dsr(src, m, .{ .save_address = true });"
            "@fmovs(dest, src); @fmovs(dest, src);",
            [5, 6, 7, 8],
        ),
        ("@load_to_dsr(src, m); @set_dsr_base_addr(src, &a[2]); @fmovs(o, src);", [3, 4, 5, 6]),
        (
            "@load_to_dsr_xdsr(src, @get_xdsr(0), @get_dsd(circbuf_dsd, .{ .base_address = &a, .extent = 4,"
            " .wraparound = 3 })); @fmovs(o, src);",
            [1, 2, 3, 1],
        ),
    ],
)
def test_memory_operations(project, body, expected):
    assert project.run(f"{ARRAYS} fn go() void {{ {body} }}") == expected


def test_a_dsr_can_be_loaded_before_the_start(project):
    source = f"{ARRAYS} comptime {{ @load_to_dsr(src, m); }} fn go() void {{ @fmovs(o, src); }}"
    assert project.run(source) == [1, 2, 3, 4]


def test_integer_scalars_may_have_either_sign(project):
    source = """var out = [2]i16{ 5, 6 };
const o = @get_dsd(mem1d_dsd, .{ .base_address = &out, .extent = 2 });
fn go() void { @add16(o, o, -2); @xor16(o, 0xffff, o); }"""
    assert project.run(source, dtype=np.int16) == [~3, ~4]


def test_a_half_scalar_may_stand_on_either_side_of_a_mixed_addition(project):
    source = f"{ARRAYS} const h: f16 = 0.5; fn go() void {{ @faddhs(o, h, m); @faddhs(o, o, h); }}"
    assert project.run(source) == [2, 3, 4, 5]


def test_an_empty_fifo_ends_a_synchronous_read_with_false(project):
    source = f"""{ARRAYS} var buffer: [8]f32; const fifo = @allocate_fifo(buffer);
fn go() void {{ @fmovs(fifo, @set_dsd_length(m, 2)); if (!@fmovs(o, fifo)) {{ out[3] = 9.0; }} }}"""
    assert project.run(source) == [1, 2, 0, 9]


def test_a_blocked_task_runs_only_once_it_is_unblocked(project):
    source = f"""{ARRAYS} task first() void {{ out[0] = 1.0; @unblock(second); }}
task second() void {{ out[1] = out[0] + 1.0; }}
comptime {{ @block(second); @activate(second);
  @bind_local_task(first, @get_local_task_id(10)); @bind_local_task(second, @get_local_task_id(9)); }}
fn go() void {{ @activate(first); }}"""
    assert project.run(source) == [1, 2, 0, 0]


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_send_loops_back_to_a_data_task(project, arch):
    source = f"""{ARRAYS} const c = @get_color(3);
const iq = @get_input_queue(2); const oq = @get_output_queue(3);
task got(x: f32) void {{ out[0] += x; }} task sent() void {{ out[1] = 1.0; }}
comptime {{
  @bind_data_task(got, if (@is_arch("wse3")) @get_data_task_id(iq) else @get_data_task_id(c));
  @bind_local_task(sent, @get_local_task_id(9));
  @initialize_queue(iq, .{{ .color = c }});
  @initialize_queue(oq, if (@is_arch("wse3")) .{{ .color = c }} else .{{}});
  @set_local_color_config(c, .{{ .routes = .{{ .rx = RAMP, .tx = RAMP }} }});
}}
fn go() void {{
  const wire = @get_dsd(fabout_dsd, .{{ .extent = 4, .fabric_color = c, .output_queue = oq }});
  @fmovs(wire, m, .{{ .async = true, .activate = sent }});
}}"""
    assert project.run(source, f"--arch={arch}") == [10, 1, 0, 0]


def test_exported_symbols_are_found_by_id(project):
    source = """var out: [2]u16; var first: u16 = 5; var second: u16 = 6; var p: [*]u16 = &out;
comptime { @export_symbol(first); @export_symbol(second); @export_symbol(p); }
fn go() void {
  if (@has_exported_tensors()) {
    @get_tensor_ptr(@get_symbol_id(p))[1] = @get_symbol_value(u16, @get_symbol_id(second));
  }
}"""
    names = {"first": "u16", "second": "u16", "p": "[*]u16"}
    layout = "".join(f'@export_name("{name}", {of}, true);' for name, of in names.items())
    assert project.run(source, layout=layout, dtype=np.uint16) == [0, 6]
