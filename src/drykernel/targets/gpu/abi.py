"""The enums of `native/gpu/abi.hpp`, for the front ends."""

from enum import IntEnum


class Scope(IntEnum):
    BLOCK = 0
    DEVICE = 1
    SYSTEM = 2


class AtomicOp(IntEnum):
    ADD = 0
    SUB = 1
    MIN = 2
    MAX = 3
    NAN_MIN = 4
    NAN_MAX = 5
    AND = 6
    OR = 7
    XOR = 8
    EXCHANGE = 9
    COMPARE_EXCHANGE = 10
    INC = 11
    DEC = 12
    LOAD = 13


class WarpOp(IntEnum):
    SYNC = 0
    SHUFFLE_INDEX = 1
    SHUFFLE_UP = 2
    SHUFFLE_DOWN = 3
    SHUFFLE_XOR = 4
    ALL = 5
    ANY = 6
    UNIFORM = 7
    BALLOT = 8
    MATCH_ANY = 9
    MATCH_ALL = 10


class Use(IntEnum):
    BRANCH = 0
    INDEX = 1
    PRINT = 2
    STORE = 3
    ATOMIC = 4


_SCALARS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64")
SCALAR_CODES = {name: code for code, name in enumerate(_SCALARS)}
