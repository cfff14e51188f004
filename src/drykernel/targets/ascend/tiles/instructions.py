"""Every compute instruction, by the name of its request."""

from drykernel.targets.ascend.tiles import cube, placement, selection, transfers, vector
from drykernel.targets.ascend.tiles.registry import HANDLERS

__all__ = ["HANDLERS", "cube", "placement", "selection", "transfers", "vector"]
