"""Number formats, shapes and tolerances."""

import ml_dtypes
import numpy as np
import pytest

from drykernel import InvalidInputError
from drykernel.oracle import block_floats
from drykernel.oracle.formats import number_format
from drykernel.oracle.shapes import parse_shape


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("float16", ["half", "FP16", "ACL_FLOAT16", "aclFloat16", "torch.half", "__half", "<f2", np.float16]),
        ("float32", ["float", "Float32", "ACL_FLOAT", "np.float32", "HCCL_DATA_TYPE_FP32", " fp32 "]),
        ("float64", ["double", float]),
        (
            "bfloat16",
            ["bf16", "bfloat16_t", "__nv_bfloat16", "tt::DataFormat::Float16_b", ml_dtypes.bfloat16],
        ),
        ("int32", ["int32_t", "std::int32_t", "int", "ACL_INT32"]),
        ("uint64", ["unsigned long long", "size_t"]),
        ("float8_e4m3fn", ["torch.float8_e4m3fn", "__nv_fp8_e4m3"]),
        ("bfp8_b", ["Bfp8_b", "ttnn.bfloat8_b"]),
    ],
)
def test_spellings(name, spellings):
    assert {number_format(spelling).name for spelling in spellings} == {name}


@pytest.mark.parametrize(
    ("spelling", "hint"), [("flaot16", "did you mean float16"), ("fp8", "e4m3fn or"), ("", "formats are")]
)
def test_unknown_formats_are_refused(spelling, hint):
    with pytest.raises(InvalidInputError, match=hint):
        number_format(spelling)


@pytest.mark.parametrize("spelling", ["4x8", "4X8", "4,8", "(4, 8)", "[4,8]", "4 x 8", "4*8", (4, 8)])
def test_shapes(spelling):
    assert parse_shape(spelling) == (4, 8)


@pytest.mark.parametrize("spelling", ["", "4x", "0x4", "-4x4", "4.0x4", "1,024x8", "1,024", (2.5, 2)])
def test_bad_shapes_are_refused(spelling):
    with pytest.raises(InvalidInputError):
        parse_shape(spelling)


def test_float64_is_rounded_to_bfloat16_once():
    tie = 1 + 2.0**-8
    assert number_format("bf16").round([tie, tie + 2.0**-40, -tie - 2.0**-40]).tolist() == [
        1,
        1 + 2**-7,
        -1 - 2**-7,
    ]


@pytest.mark.parametrize(("name", "size"), [("bfp8_b", 1088), ("bfp4_b", 576), ("bfp2_b", 320)])
def test_block_floats_are_within_one_step(name, size):
    number = number_format(name)
    values = np.random.default_rng(0).standard_normal(2048).astype(np.float32)
    data = number.encode(values)
    decoded = number.decode(data)
    assert data.size == number.size_bytes(2048) == 2 * size
    assert np.array_equal(number.encode(decoded), data)
    assert np.array_equal(block_floats.unpack_at(data, np.arange(2048), number.block_bits), decoded)
    largest = np.abs(values).reshape(-1, 16).max(axis=1).repeat(16)
    assert np.all(np.abs(decoded - values) <= 2 * number.unit_roundoff * largest)


def test_bfp8_bytes():
    data = number_format("bfp8_b").encode([1.0, -0.5, 2.0**-7, 2.0**-9, -0.0, 1.999])
    assert (data[0], data[64:70].tolist()) == (127, [64, 128 + 32, 1, 0, 0, 127])
