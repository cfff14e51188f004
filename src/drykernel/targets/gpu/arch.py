"""The modelled devices and their limits, from the CUDA Programming Guide's "Compute Capabilities"."""

from __future__ import annotations

from dataclasses import dataclass

from drykernel.core.errors import InvalidInputError

KIB = 1024
GIB = 1024**3

WARP_SIZE = 32
MAX_BLOCK_THREADS = 1024
MAX_BLOCK_DIM = (1024, 1024, 64)
MAX_GRID_DIM = (2**31 - 1, 65535, 65535)
MAX_SHARED_BYTES = 48 * KIB
MAX_CONSTANT_BYTES = 64 * KIB
MAX_LOCAL_BYTES = 512 * KIB
MAX_PARAMETER_BYTES = 32_764
_RESERVED_SHARED_BYTES = KIB


@dataclass(frozen=True)
class Arch:
    name: str
    compute_capability: tuple[int, int]
    num_sms: int
    threads_per_sm: int
    blocks_per_sm: int
    shared_opt_in_bytes: int
    memory_bytes: int

    def blocks_on_one_sm(self, block_threads: int, shared_bytes: int) -> int:
        """Registers are not modelled, so a real device may hold fewer."""
        warps = -(-block_threads // WARP_SIZE)
        reserved = _RESERVED_SHARED_BYTES if self.compute_capability >= (8, 0) else 0
        by_shared = (self.shared_opt_in_bytes + reserved) // max(shared_bytes + reserved, 1)
        return min(self.blocks_per_sm, self.threads_per_sm // WARP_SIZE // warps, by_shared)

    def resident_blocks(self, block_threads: int, shared_bytes: int) -> int:
        return self.num_sms * self.blocks_on_one_sm(block_threads, shared_bytes)


# SM counts and memory are those of an A100, a T4, an A10, an L4 and an H100.
ARCHS = {
    arch.name: arch
    for arch in (
        Arch("sm_80", (8, 0), 108, 2048, 32, 163 * KIB, 40 * GIB),
        Arch("sm_75", (7, 5), 40, 1024, 16, 64 * KIB, 16 * GIB),
        Arch("sm_86", (8, 6), 72, 1536, 16, 99 * KIB, 24 * GIB),
        Arch("sm_89", (8, 9), 58, 1536, 24, 99 * KIB, 24 * GIB),
        Arch("sm_90", (9, 0), 132, 2048, 32, 227 * KIB, 80 * GIB),
    )
}


def arch_named(name: str | None) -> Arch:
    if name is None:
        return ARCHS["sm_80"]
    if name not in ARCHS:
        raise InvalidInputError(f"unknown GPU architecture {name!r}; choose from {', '.join(ARCHS)}")
    return ARCHS[name]
