"""The rewriting of `<<<...>>>`."""

from pathlib import Path

import pytest

from drykernel.cxx.launches import compilable, rewritten


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("k<<<1, 2>>>(x);", "L(k)(1, 2)(x);"),
        ("k << <1>> > (x);", "L(k ) (1)  (x);"),
        ("if (a < b) n::k<T<int>, (2 > 1)><<<n >> 1>>>();", "if (a < b) L(n::k<T<int>, (2 > 1)>)(n >> 1)();"),
        ("return ::k<<<size<T<int>>>>>(x);", "return L(::k)(size<T<int>>)(x);"),
        ("A<T>::template k<1><<<1>>>();", "L(A<T>::template k<1>)(1)();"),
        ("(*k)<<<1>>>(NULL, f(NULL));", "L((*k))(1)(nullptr, f(NULL));"),
        ("#define GO(n) k_##n \\\n<<<1>>>()\n", "#define GO(n) L(k_##n \\\n)(1)()\n"),
        ("#if A\n::k<<<1,\n2>>>(1'000);", "#if A\nL(::k)(1,\n2)(1'000);"),
    ],
)
def test_a_launch_becomes_calls_on_the_same_lines(text, expected):
    assert rewritten(text).replace("DRYKERNEL_LAUNCHER", "L") == expected


@pytest.mark.parametrize(
    "text",
    [
        "// k<<<1>>>()",
        "/* k<<<1>>>() */",
        'puts("k<<<1>>>()");',
        'R"x(" k<<<1>>>() )x"',
        "friend S& operator<<<A<B<int>>>(S&, int);",
        "k<<<1(x);",
        "<<<1>>>",
    ],
)
def test_what_is_no_launch_stays(text):
    assert rewritten(text) == text


def test_a_header_with_a_launch_is_rewritten_with_those_that_include_it(tmp_path):
    (tmp_path / "main.cpp").write_text('#include "plain.h"\n#include "launch.h"\n')
    (tmp_path / "plain.h").write_text("int x;\n")
    (tmp_path / "launch.h").write_text('#include "main.cpp"\nk<<<1>>>();\n')
    copy = compilable(tmp_path / "main.cpp", [])
    first, plain, launch = (line.split('"')[1] for line in copy.read_text().splitlines())
    assert (Path(first).name, Path(plain)) == ("main.cpp", tmp_path / "plain.h")
    assert "DRYKERNEL_LAUNCHER(k)(1)();" in (copy.parent / launch).read_text()
    assert compilable(tmp_path / "plain.h", []) == tmp_path / "plain.h"
