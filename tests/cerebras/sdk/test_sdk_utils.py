import numpy as np
import pytest

from drykernel.targets.cerebras.sdk import sdk_utils


def test_memcpy_view_is_a_view_of_the_low_bits():
    words = np.array([0x00073C00, 0x0001C000], np.uint32)
    halves = sdk_utils.memcpy_view(words, np.dtype(np.float16))
    assert halves.tolist() == [1, -2]
    halves[0] = 0
    assert words[0] == 0x00070000
    with pytest.raises(ValueError, match="32-bit"):
        sdk_utils.memcpy_view(np.zeros(2), np.float32)


def test_items_are_widened_with_or_without_their_index():
    items = np.array([-1, 2, 3], np.int16)
    assert sdk_utils.input_array_to_u32(items, None, 2).tolist() == [0xFFFF, 2, 3]
    assert sdk_utils.input_array_to_u32(items, 0, 2).tolist() == [0xFFFF, 0x10002, 3]


def test_cast_keeps_the_bits():
    values = [np.float16(1), np.int16(-1), -1, 1.0]
    assert [sdk_utils.cast_uint32(value) for value in values] == [0x3C00, 0xFFFF, 0xFFFFFFFF, 0x3F800000]


def test_cycles_use_all_48_bits():
    packed = np.array([0xFFFF, 1, 0, 4, 2, 1], np.uint16).view(np.float32)
    assert sdk_utils.calculate_cycles(packed) == (1 << 32) + 5
