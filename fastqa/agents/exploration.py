"""ε-greedy action choice, and ε's schedule."""

from typing import NamedTuple

import numpy as np

from fastqa.agents.q_table import Rows
from fastqa.core.kernel import inline
from fastqa.core.random import Rng, below, uniform


class Exploration(NamedTuple):
    """After each episode, ε becomes `ε * factor + slope`, but no less than `floor`."""

    epsilon: float = 0.0
    factor: float = 1.0
    slope: float = 0.0
    floor: float = 0.0
    random_ties: bool = False


@inline
def next_epsilon(exploration: Exploration, epsilon: float) -> float:
    return max(epsilon * exploration.factor + exploration.slope, exploration.floor)


@inline
def choose_action(rows: Rows, row: np.uint32, epsilon: float, random_ties: bool, rng: Rng) -> int:
    """ε-greedy. Of equally good actions it takes the first or, with `random_ties`, any."""
    n_actions = rows.values.shape[1]
    if uniform(rng) < epsilon:
        return below(rng, n_actions)
    chosen, best, n_tied = 0, rows.values[row, 0], 1
    for action in range(1, n_actions):
        value = rows.values[row, np.uint32(action)]
        if random_ties and value >= best:
            n_tied = n_tied + 1 if value == best else 1
            if n_tied > 1 and below(rng, n_tied) == 0:
                chosen = action
        chosen = action if value > best else chosen
        best = value if value > best else best
    return chosen
