"""ε-greedy action choice, and ε's schedule."""

from typing import NamedTuple

import numpy as np

from fastqa.agents.q_table import Row, Rows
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
def choose_action(rows: Rows, row: Row, epsilon: float, random_ties: bool, rng: Rng) -> int:
    """ε-greedy. Of equally good actions it takes the first or, with `random_ties`, any."""
    n_actions = rows.values.shape[1]
    if uniform(rng) < epsilon:
        return below(rng, n_actions)
    chosen = rows.best_action[row]
    if random_ties:
        n_tied = 0
        for action in range(n_actions):
            n_tied += rows.values[row, np.uint32(action)] == rows.best_value[row]
        if n_tied > 1:
            for _ in range(below(rng, n_tied)):
                chosen += 1
                while rows.values[row, chosen] != rows.best_value[row]:
                    chosen += 1
    return chosen
