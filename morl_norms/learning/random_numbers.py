"""Compiled random draws. The generator is SplitMix64, whose whole state is the first entry of an array."""

import numpy as np
from numba import njit
from numpy import ndarray

from morl_norms_envs.compiling import kernel

in_place = kernel(error_model="numpy", _nrt=False)
"""For kernels that make no array. Counting references to their arguments would take most of their time, and
numba has no public switch for it. A test checks that this one still works."""
inlined = njit(nogil=True, inline="always")


def stream(*entropy: int) -> int:
    """A seed of its own for each list of numbers."""
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


@inlined
def uniform(generator: ndarray) -> float:
    mixed = np.uint64(generator[0]) + np.uint64(0x9E3779B97F4A7C15)
    generator[0] = np.int64(mixed)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(11)) * 2.0**-53


@inlined
def draw(cumulative: ndarray, low: int, stop: int, generator: ndarray) -> int:
    """One of the outcomes ``low:stop``, given their cumulative chances."""
    high = stop - 1
    if high > low:
        chance = uniform(generator)
        while high > low:
            middle = (low + high) >> 1
            if cumulative[middle] > chance:
                high = middle
            else:
                low = middle + 1
    return low


@kernel()
def accumulated(first_outcome: ndarray, probability: ndarray) -> ndarray:
    """The cumulative chances within each choice."""
    cumulative = probability.copy()
    for choice in range(len(first_outcome) - 1):
        for outcome in range(first_outcome[choice] + 1, first_outcome[choice + 1]):
            cumulative[outcome] += cumulative[outcome - 1]
    return cumulative
