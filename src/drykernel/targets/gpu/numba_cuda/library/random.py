"""`numba.cuda.random`: Blackman and Vigna's xoroshiro128+ (the 2016 constants), seeded by SplitMix64.

A seed gives the same streams as in numba-cuda. The functions that take an index run in kernels, where
their accesses are checked like any other, and on the host.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba import from_dtype, njit
from numpy.typing import NDArray

from drykernel.targets.gpu.numba_cuda.host.allocation import device_array
from drykernel.targets.gpu.numba_cuda.library import jumps

States = Any

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)

TWO_PI_FLOAT32 = np.float32(2 * math.pi)
TWO_PI_FLOAT64 = np.float64(2 * math.pi)
_A, _B, _C = jumps.STEP_SHIFTS
_JUMP_WORDS = (np.uint64(jumps.JUMP_POLYNOMIAL % 2**64), np.uint64(jumps.JUMP_POLYNOMIAL >> 64))
_GAMMA, _FIRST_MIX, _SECOND_MIX = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def _split_mix(seed: Any) -> Any:
    """For compiled scalars and for NumPy arrays."""
    mixed = seed + _GAMMA
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _FIRST_MIX
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _SECOND_MIX
    return mixed ^ (mixed >> np.uint64(31))


_compiled_split_mix = njit(_split_mix)


@njit
def init_xoroshiro128p_state(states: States, index: int, seed: int) -> None:
    state = states[np.int64(index)]
    state["s0"] = state["s1"] = _compiled_split_mix(np.uint64(seed))


@njit
def rotl(x: Any, k: int) -> Any:
    return (np.uint64(x) << np.uint64(k)) | (np.uint64(x) >> np.uint64(64 - k))


@njit
def xoroshiro128p_next(states: States, index: int) -> Any:
    """Return 64 random bits and advance `states[index]`."""
    state = states[np.int64(index)]
    first, second = state["s0"], state["s1"]
    both = first ^ second
    state["s0"] = rotl(first, _A) ^ both ^ (both << np.uint64(_B))
    state["s1"] = rotl(both, _C)
    return first + second


@njit
def xoroshiro128p_jump(states: States, index: int) -> None:
    """Advance `states[index]` by 2**64 steps."""
    state = states[np.int64(index)]
    first = second = np.uint64(0)
    for word in _JUMP_WORDS:
        for bit in range(64):
            if (word >> np.uint64(bit)) & np.uint64(1):
                first ^= state["s0"]
                second ^= state["s1"]
            xoroshiro128p_next(states, index)
    state["s0"], state["s1"] = first, second


@njit
def uint64_to_unit_float64(x: Any) -> Any:
    return np.float64(np.uint64(x) >> np.uint64(11)) * 2.0**-53


@njit
def uint64_to_unit_float32(x: Any) -> Any:
    return np.float32(uint64_to_unit_float64(x))


@njit
def xoroshiro128p_uniform_float64(states: States, index: int) -> Any:
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


@njit
def xoroshiro128p_uniform_float32(states: States, index: int) -> Any:
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


@njit
def _log_uniform(states: States, index: int) -> Any:
    """For the Box-Muller transform. numba-cuda draws float32 values even for a float64 result."""
    return math.log(xoroshiro128p_uniform_float32(states, index))


@njit
def xoroshiro128p_normal_float32(states: States, index: int) -> Any:
    """A standard normal value, from two steps of the generator."""
    radius = math.sqrt(np.float32(-2.0) * _log_uniform(states, index))
    return radius * math.cos(TWO_PI_FLOAT32 * xoroshiro128p_uniform_float32(states, index))


@njit
def xoroshiro128p_normal_float64(states: States, index: int) -> Any:
    """A standard normal value, from two steps of the generator."""
    radius = math.sqrt(-2.0 * _log_uniform(states, index))
    return radius * math.cos(TWO_PI_FLOAT64 * xoroshiro128p_uniform_float32(states, index))


def init_xoroshiro128p_states_cpu(states: NDArray[Any], seed: int, subsequence_start: int) -> None:
    """Fill a host array: state `i` is `subsequence_start + i` jumps from the seed's."""
    seeded = _split_mix(np.full((1, 2), int(seed) % 2**64, np.uint64))
    words = jumps.successive_jumps(seeded, int(subsequence_start) % 2**64, len(states))
    states["s0"], states["s1"] = words.T


def init_xoroshiro128p_states(states: States, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    """Fill a one-dimensional device array with generators that are 2**64 steps apart."""
    on_host = np.empty(states.shape, xoroshiro128p_dtype)
    init_xoroshiro128p_states_cpu(on_host, seed, subsequence_start)
    states.copy_to_device(on_host, stream=stream)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> States:
    states = device_array(n, dtype=xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
