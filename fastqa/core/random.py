"""Random numbers for kernels: SplitMix64, whose whole state is one word that the caller owns."""

import numpy as np
from numpy.typing import NDArray

from fastqa.core.arrays import Floats
from fastqa.core.errors import check_integer
from fastqa.core.kernel import inline

Rng = NDArray[np.uint64]

_LINEAR_SEARCH = 8  # shorter rows are scanned, longer ones bisected first


def make_rng(seed: int, stream: int = 0) -> Rng:
    sequence = np.random.SeedSequence([check_integer("seed", seed), stream])
    return sequence.generate_state(1, np.uint64).astype(np.uint64)


@inline
def uniform(rng: Rng) -> float:
    """A draw from [0, 1)."""
    bits = rng[0] + np.uint64(0x9E3779B97F4A7C15)
    rng[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = bits ^ (bits >> np.uint64(31))
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inline
def below(rng: Rng, limit: int) -> int:
    return int(uniform(rng) * limit)


@inline
def draw_entry(rng: Rng, cumulative: Floats, first: int, end: int) -> int:
    """An entry of the row [first, end), whose cumulative probabilities end at exactly 1."""
    draw = uniform(rng)
    while end - first > _LINEAR_SEARCH:
        middle = (first + end) >> 1
        if cumulative[middle - 1] <= draw:
            first = middle
        else:
            end = middle
    while cumulative[np.uint64(first)] <= draw:
        first += 1
    return first
