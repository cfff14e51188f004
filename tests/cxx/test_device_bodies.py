"""What a host pass sees of device functions."""

import pytest

from drykernel.cxx import launches


def for_the_host(text, tmp_path):
    source = tmp_path / "kernel.cpp"
    source.write_text(text)
    copy = launches.compilable(source, [], ["AICORE"])
    return text if copy == source else copy.read_text().partition("\n")[2]


def test_body_goes_and_lines_and_directives_stay(tmp_path):
    text = (
        "AICORE void f(Pair p = {1, 2}) {\n"
        "#ifdef A\n  for (;;) {\n#else\n  while (device_only('}')) {\n#endif\n"
        "#define B {\n  }\n}\n"
        "int host() { return 1; }\n"
    )
    lines = [line.strip() for line in for_the_host(text, tmp_path).splitlines()]
    assert lines == [
        "AICORE void f(Pair p = {1, 2}) {__builtin_trap();",
        *["#ifdef A", "", "#else", "", "#endif", "#define B {", "", "}"],
        "int host() { return 1; }",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "constexpr AICORE int f() { return 1; }",
        "AICORE inline auto f() { return 1; }",
        "AICORE void f();\nint host() { return 1; }",
        "#define AICORE\nint host() { return 1; }",
        "struct S { int a; AICORE S() : a{1} {} };",
        "#if A\nAICORE void f() {\n#else\nvoid f() {\n#endif\n}",
    ],
)
def test_what_the_host_may_need_stays(text, tmp_path):
    assert for_the_host(text, tmp_path) == text
