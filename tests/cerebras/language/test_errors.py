"""Tiny bad programs. In each, a `§` stands where the error points."""

import pytest

from drykernel.targets.cerebras.csl import unit
from drykernel.targets.cerebras.csl.errors import NotModelledError

FILES = [
    ("const a = 1§ const b = 2;", "expected `;`, found `const`"),
    ("const a = (1 + §);", "expected an expression, found `)`"),
    ('const a = §"text;', "this string has no closing quote"),
    ("const a = §12ab;", "`12ab` is not a number"),
    ("const a = 1 §$ 2;", "unexpected character `$`"),
    ("§/* no */", "CSL has no `/* */` comments"),
    ("fn f() §{}", "expected a return type"),
    ("const §a;", "needs a value"),
    ("const a = 1; var §a: i16;", "`a` is already declared"),
    ("const a = .{ .x = 1, .§x = 2 };", "the field `x` appears twice"),
    ("const a = b; const b = §a;", "`a` depends on itself: a -> b -> a"),
    ("const length = 1; const b = §lenght;", "`lenght` is not declared; did you mean `length`?"),
    ("const a: u8 = §256;", "256 does not fit in `u8`"),
    ("const a: i16 = §1.5;", "expected type `i16`, found `comptime_float`"),
    ("const a = §1 / 0;", "division by zero"),
    ("const a = §[2]u16{ 1 };", "`[2]u16` needs 2 elements, not 1"),
    ("const a = @zeros(§[-1]u16);", "negative size"),
    ("var a: u16; const b = §a;", "`a` is a run-time variable, and cannot be read at compile time"),
    ("param §n: u16; const b = n;", "the param `n` has no default"),
    ("const S = struct { x: u16 }; const s: S = §.{ .y = 1 };", "`S` has no field `y`"),
    ("const E = enum(u16) { a = 1, b = §1 };", "two members of this enum have the value 1"),
    ("const U = union { a: u16, b: f16 }; const u = U{ .a = 1 }; const b = §u.b;", "not the active variant"),
    ("const a = §@concat_structs(.{ .x = 1 }, .{ .x = 2 });", "both structs have a field `x`"),
    ('comptime { §@comptime_assert(1 > 2, "too small"); }', "comptime assertion failed: too small"),
    ("comptime { var a: u16; a = §a + 1; }", "`a` is read before it is set"),
    ("const a = §@zeroes([1]u16);", "did you mean `@zeros`?"),
    ("const a = §@as(u16);", "`@as` takes 2 arguments, not 1"),
    ('const m = §@import_module("missing.csl");', "missing.csl: No such file"),
    ('const m = §@import_module("<maths>");', "there is no library `<maths>`"),
    ("var §a: bf16;", "--fp16-format selects `f16`"),
    ("fn §f() u16 {} fn main() void { f(); }", "`f` ends without returning a value"),
    ("task t() void {} fn main() void { §t(); }", "a task cannot be called"),
    ("fn f(a: u16) void {} fn main() void { §f(); }", "`f` takes 1 argument, not 0"),
    ("fn f(comptime a: u16) void {} var n: u16; fn main() void { f(§n); }", "must be known at compile time"),
]

BODIES = [
    ("u = §i;", "expected type `u16`, found `i16`"),
    ("u = §u + i;", "different types, `u16` and `i16`"),
    ("var h: f16 = §r;", "expected type `f16`, found `f32`"),
    ("r = §r % r;", "`%` is not defined for `f32`"),
    ("u = §u << i;", "a shift count must be unsigned"),
    ("if (§u) {}", "a condition must be a `bool`"),
    ("var §x = 0;", "has the compile-time type `comptime_int`"),
    ("const x: u16 = 1; §x = 2;", "cannot assign to `x`"),
    ("const p: *const u16 = &u; §p.* = 2;", "through a `const` pointer"),
    ("const x = [1]u16{ 1 }; const p: [*]u16 = §&x;", "found `*const [1]u16`"),
    ("§a[2] = 1;", "index 2 is out of bounds for `[2]u16`"),
    ("§a[0, 0] = 1;", "takes 1 index, not 2"),
    ("const p: [*]u16 = &a; §p.* = 1;", "index it instead"),
    ("const p = §&([1]u16{ 1 })[0];", "only a variable has an address"),
    ("const t = .{ 1, 2 }; u = §t[u];", "must be known at compile time"),
    ("comptime var x = 1; if (u == 1) §x = 2;", "assigned under a run-time condition"),
    ("§switch (u) { 0 => {} }", "needs an `else`"),
    ("switch (u) { 0, §0 => {}, else => {} }", "the case 0 appears twice"),
    ("§break;", "`break` is outside any loop"),
    ("x: { x: §{} }", "the label `x` is already in use"),
    ("const x = if (u == 1) u else §r;", "another path gives `u16`"),
    ("return §u;", "expected type `void`"),
    ("r = §@bitcast(f32, u);", "needs equal widths"),
    ("const d = |k|{ 2 } -> a[§k * k];", "must be affine"),
]

LIMITS = {
    "parentheses": ("const a = " + "(" * 50_000 + "1" + ")" * 50_000 + ";", "limit of 200 levels"),
    "blocks": ("comptime " + "{" * 50_000, "limit of 200 levels"),
    "prefixes": ("const a = " + "-" * 50_000 + "1;", "limit of 200 levels"),
    "suffixes": ("const a = b" + ".c" * 50_000 + ";", "limit of 200 levels"),
    "sum": ("const a = 1" + " + 1" * 20_000 + ";", "limit of 15,000 levels"),
    "recursion": ("fn f() u16 { return f(); } const a = f();", "limit of 500"),
    "generics": ("fn f(comptime n: u32) void { f(n + 1); } fn main() void { f(0); }", "limit of 500"),
    "imports": ('const me = @import_module("pe.csl");', "limit of 64"),
    "integer": ("comptime { var n = 3; while (true) n *= n; }", "limit of 65,536 bits"),
    "shift": ("const a = 1 << 1000000000000;", "limit of 65,536 bits"),
    "array": ("const a = @zeros([1 << 40]u16);", "limit of 4,194,304 elements"),
    "string": ('comptime { var s = "a"; while (true) s = @strcat(s, s); }', "limit of 4,194,304 bytes"),
    "bundle": ("comptime { var s: comptime_struct = .{ 1 }; while (true) s = .{ s, s }; }", "limit of"),
    "assembly": ('fn main() void { asm volatile ("nop"); }', "inline assembly"),
    "builtin": ("const a = @frobnicate();", "`@frobnicate`"),
}


def check(compiler, marked, message):
    error = compiler.error(marked.replace("§", ""))
    assert message in error.message
    assert (error.span.line, error.span.column) == (1, marked.index("§"))
    assert not isinstance(error, NotModelledError)


@pytest.mark.parametrize(("source", "message"), FILES)
def test_bad_files(compiler, source, message):
    check(compiler, source, message)


@pytest.mark.parametrize(("body", "message"), BODIES)
def test_bad_statements(compiler, body, message):
    check(
        compiler, f"var u: u16; var i: i16; var r: f32; var a: [2]u16; fn main() void {{ {body} }}", message
    )


@pytest.mark.parametrize("name", LIMITS)
def test_limits_and_gaps_are_refused_by_name(compiler, name):
    source, message = LIMITS[name]
    error = compiler.error(source)
    assert isinstance(error, NotModelledError)
    assert message in error.message
    assert error.span is not None
    assert len(error.render().splitlines()) < 20


@pytest.mark.parametrize(
    "source", ["comptime { while (true) {} }", "fn main() void { inline while (true) {} }"]
)
def test_endless_evaluation_is_stopped(compiler, monkeypatch, source):
    monkeypatch.setattr(unit, "MAX_COMPTIME_STEPS", 2000)
    assert "limit of 2,000 loop iterations and calls" in compiler.error(source).message


def test_an_error_shows_the_calls_and_imports_that_led_to_it(compiler):
    compiler.write("inner.csl", "fn negate(x: anytype) @type_of(x) {\n  return -x;\n}")
    compiler.write("outer.csl", 'const inner = @import_module("inner.csl");')
    error = compiler.error(
        'const outer = @import_module("outer.csl");\nfn main() void { outer.inner.negate(true); }'
    )
    lines = error.render().replace(f"{compiler.folder}/", "").splitlines()
    assert lines[:2] == [
        "inner.csl:2:10: error: `-` is not defined for `bool`",
        "pe.csl:2:18: note: `negate` is called here",
    ]
    assert lines[-2:] == [
        "outer.csl:1:15: note: inner.csl is imported here",
        "pe.csl:1:15: note: outer.csl is imported here",
    ]
