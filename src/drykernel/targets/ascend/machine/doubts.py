"""The edges that rest on an unconfirmed fact. A conflict that only one of them separates is a warning."""

from enum import IntEnum


class Doubt(IntEnum):
    """Numbered well above those that `core.actors` hands out."""

    BARRIER_STALLS_SCALAR = 1000
    NO_DSB = 1001
    DSB_DRAINS = 1002
    ONE_CHUNK_DRAINS = 1003
    NOT_WRITTEN_BACK = 1004
    NOT_INVALIDATED = 1005
    STORES_IN_ORDER = 1006
