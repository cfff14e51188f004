"""The `<...>` libraries, run on a PE."""

import math
import re

import numpy as np
import pytest

MATH = 'const math = @import_module("<math>");'
LAUNCH = 'runtime.launch("work", nonblock=False)\nruntime.stop()\n'
UNARY = {
    **{name: getattr(math, name) for name in ("ceil", "cos", "exp", "floor", "log", "sin", "sqrt", "tanh")},
    "abs": abs,
    "inv": lambda x: 1 / x,
    "invsqrt": lambda x: x**-0.5,
    "sig": lambda x: 1 / (1 + math.exp(-x)),
    "sign": lambda x: 1,
}


def stores(expressions):
    return "\n".join(f"data[{index}] = @as(f32, {each});" for index, each in enumerate(expressions))


@pytest.mark.parametrize(("type_name", "tolerance"), [("f32", 2e-7), ("f16", 1e-3)])
def test_math_functions_in_both_forms(project, type_name, tolerance):
    calls = [f"math.{name}{suffix}(x)" for name in UNARY for suffix in ("", f"_{type_name}")]
    calls += ["math.pow(x, 3.0)", "math.max(x, 3.0)", "math.min(x, 3.0)", "math.fscale(x, -3)"]
    got = project.results(stores(calls), declarations=f"{MATH} var x: {type_name} = 2.5;", length=len(calls))
    expected = [function(2.5) for function in UNARY.values() for _ in range(2)] + [15.625, 3, 2.5, 0.3125]
    np.testing.assert_allclose(got, expected, rtol=tolerance)


def test_math_of_integers_special_values_and_constants(project):
    facts = [
        "math.abs(n) == 7 and math.sign(n) == -1 and math.sign(@as(u16, 9)) == 1 and math.max(n, -9) == -7",
        "math.isNaN(math.NaN_f32) and math.isNaN_f16(math.NaN(f16)) and !math.isSignaling(math.NaN_f16)",
        "math.isInf(1.0 / zero) and !math.isFinite(math.NEGATIVE_INF_f16) and math.isFinite(zero)",
        "math.signbit(-zero) and !math.signbit(math.abs(-zero)) and math.POSITIVE_INF_f32 > 1.0e38",
        "folded == 3.0",
    ]
    declarations = (
        f"{MATH} var n: i16 = -7; var zero: f32 = 0.0; const folded = math.floor(@as(f32, math.PI));"
    )
    body = "\n".join(f"if ({fact}) data[{index}] = 1.0;" for index, fact in enumerate(facts))
    assert project.results(body, declarations=declarations, length=len(facts)).all()


def test_random_numbers_follow_their_distributions_and_their_seed(project):
    body = """
        for (@range(i16, 1000)) |i| {
          data[i] = random.random_f32(-1.0, 3.0);
          data[1000 + i] = random.random_normal_f32();
          data[2000 + i] = @as(f32, random.random_pow_u32(3));
          data[3000 + i] = @as(f32, random.random_f16(1.0, 2.0));
        }
        for (@range(i16, 2)) |i| {
          random.set_global_prng_seed(5);
          data[4000 + i] = random.random_f32(0.0, 1.0);
        }
    """
    got = project.results(body, declarations='const random = @import_module("<random>");', length=4002)
    uniform, normal, octal, halves = got[:4000].reshape(4, -1)
    assert -1 <= uniform.min() < -0.9
    assert 2.9 < uniform.max() < 3
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.12)
    assert set(octal) == set(range(8))
    assert 1 <= halves.min() < halves.max() < 2
    assert got[4000] == got[4001]


def test_timestamps_grow_and_the_report_says_that_they_are_logical(project):
    declarations = """
        const time = @import_module("<time>");
        const timer = @import_module("<timer>", .{ .timerCount = 1 });
        var stamp = @zeros([time.tsc_size_words]u16);
        fn keep(index: i16) void { data[index] = @as(u32, stamp[0]) + (@as(u32, stamp[1]) << 16); }
    """
    body = """
        time.enable_tsc(); timer.start(0);
        time.get_timestamp(&stamp); keep(0);
        for (@range(i16, 500)) |i| { data[3] += 1; }
        time.get_timestamp(&stamp); keep(1);
        time.reset_tsc_counter(); time.get_timestamp(&stamp); keep(2);
        timer.stop(0); timer.elapsed(0, &stamp); keep(3);
    """
    first, second, after_reset, elapsed = project.results(body, declarations=declarations, element="u32")
    assert after_reset < second > first
    assert elapsed > second - first
    assert "logical" in " ".join(project.run(LAUNCH, body, declarations=declarations, element="u32").notes)


def test_directions(project):
    body = """
        if (turn.flip(d) == WEST and turn.rotate_clockwise(d) == SOUTH) data[0] = 1.0;
        if (turn.rotate_counterclockwise(d) == NORTH and turn.flip_vertical(d) == EAST) data[1] = 1.0;
    """
    declarations = 'const turn = @import_module("<directions>"); var d: direction = EAST;'
    assert project.results(body, declarations=declarations, length=2).all()


def test_simprint_writes_whole_lines_to_the_log(project):
    declarations = """
        const out = @import_module("<simprint>");
        const quiet = @import_module("<simprint>", .{ .enable = false });
        var n: u16 = 42;
    """
    body = r"""
        out.fmt("{d} {X} {b} {f} {{x}", .{ n, n, n, @as(f16, 42.0) });
        out.print_string("{a} "); out.print_u32_hex(255); out.print_string("\n");
        quiet.fmt("{d}", .{ n });
        out.fmt_with_coords("here", .{});
        out.print_f32(1.5);
    """
    report = project.run(LAUNCH, body, declarations=declarations)
    assert report.verdict == "clean", report.text()
    lines = re.sub(r"(?m)^@\d+ ", "", (project.folder / "sim.log").read_text()).splitlines()
    assert lines == ["42 002A 0000000000101010 42.0 {x}", "{a} 000000FF", "PE(0,0): here"]


@pytest.mark.parametrize("call", ['"{d} {d}", .{ 1 }', '"{q}", .{ 1 }', '"{f}", .{ @as(u16, 1) }'])
def test_a_bad_format_string_does_not_compile(project, call):
    report = project.run(
        LAUNCH, f"out.fmt({call});", declarations='const out = @import_module("<simprint>");'
    )
    assert report.verdict == "invalid"
    assert project.lines(report.problems[0]) == [f"out.fmt({call});"]


def test_traces_come_back_by_key_and_fabric_coordinates(project):
    declarations = """
        const log = @import_module("<debug>", .{ .key = "log", .buffer_size = 100 });
        const at = @import_module("<layout>");
    """
    body = """
        log.trace_string("go"); log.trace(at.get_x_coord());
        log.trace_i8(-2); log.trace_f16(0.5); log.trace_bool(true);
    """
    host = "from cerebras.sdk.debug.debug_util import debug_util\n"
    host += "got = debug_util('out').read_trace(5, 1, 'log')"
    report = project.run(LAUNCH + host, body, declarations=declarations, width=2)
    assert report.verdict == "clean", report.text()
    assert project.names["got"] == ["go", 1, -2, 0.5, True]


def test_an_unmodelled_function_is_refused_only_where_it_is_called(project):
    declarations = 'const time = @import_module("<time>"); var stamp: [3]u16;'
    report = project.run(LAUNCH, "time.get_perf_cntr(&stamp, 0);", declarations=declarations)
    assert report.verdict == "unsupported"
    assert "get_perf_cntr" in report.problems[0].message


def test_complex_arithmetic(project):
    declarations = 'const lib = @import_module("<complex>"); var two: f32 = 2.0;'
    body = """
        const a = lib.get_complex(two, 3.0);
        const b = lib.get_complex_64(4.0, -1.0);
        const product = lib.multiply_complex(a, b);
        const back = lib.subtract_complex_64(lib.add_complex(a, b), b);
        data = [4]f32{ product.real, product.imag, back.real, back.imag };
    """
    assert project.results(body, declarations=declarations).tolist() == [11, 10, 2, 3]


def test_control_payloads(project):
    declarations = 'const control = @import_module("<control>"); const op = control.opcode;'
    body = """
        data[0] = control.encode_control_task_payload(@get_control_task_id(40));
        data[1] = control.encode_single_payload(op.SWITCH_ADV, true, {}, 7);
        data[2] = control.encode_payload(2, [2]op{ op.NOP, op.TEARDOWN }, [2]bool{ false, false }, true, {});
    """
    got = project.results(body, declarations=declarations, element="u32", length=3)
    assert got.tolist() == [40 << 16, 1 << 24 | 1 << 22 | 31 << 16 | 7, 3 << 25 | 31 << 16 | 0x9249]


def test_dsd_ops_choose_by_type(project):
    declarations = """
        const ops = @import_module("<dsd_ops>");
        var whole = [4]i16{ 1, 2, 3, 4 };
        const source = @get_dsd(mem1d_dsd, .{ .base_address = &whole, .extent = 4 });
        const all = @get_dsd(mem1d_dsd, .{ .base_address = &data, .extent = 4 });
    """
    body = """
        ops.add(i16, i16, source, source, source, .{});
        ops.convert(f32, i16, all, source, .{});
        ops.fmac(f32, f32, all, all, all, @as(f32, 0.5), .{});
        ops.neg(f32, all, all, .{});
    """
    assert project.results(body, declarations=declarations).tolist() == [-3, -6, -9, -12]


def test_malloc_hands_out_disjoint_parts_of_its_arena(project):
    declarations = 'const arena = @import_module("<malloc>", .{ .buffer_num_words = 8 });'
    body = """
        const first = arena.malloc_f32(2);
        const second = arena.malloc(f32, 2);
        first[1] = 1.0; second[0] = 2.0;
        data[0] = first[1]; data[1] = second[0];
        if (!arena.has_enough_words(1)) data[2] = 3.0;
        arena.free();
        data[3] = arena.malloc_f32(4)[2];
    """
    assert project.results(body, declarations=declarations).tolist() == [1, 2, 3, 2]
