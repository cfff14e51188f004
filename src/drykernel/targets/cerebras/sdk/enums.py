"""The options of a copy, with the values that the SDK gives them."""

from __future__ import annotations

from enum import Enum


class _Option(Enum):
    def __int__(self) -> int:
        return int(self.value)


class MemcpyDataType(_Option):
    MEMCPY_32BIT = 0
    MEMCPY_16BIT = 1


class MemcpyOrder(_Option):
    ROW_MAJOR = 0
    COL_MAJOR = 1
