"""The loops that fastqa is measured against: the usual way in Python, and the least a kernel could do."""

import random
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from fastqa.core.arrays import Floats, Int32s, Int64s
from fastqa.core.kernel import kernel
from fastqa.core.pomdp import Pomdp, Tables, draw_outcome, start_row
from fastqa.core.random import Rng, below
from fastqa.core.traces import CONTINUES

ALPHA, GAMMA, EPSILON = 0.1, 0.9, 0.1


def plain_q_learning(env: Pomdp, steps: int, method_calls: bool) -> Floats:
    """ε-greedy Q-learning on a NumPy table, with no model, memory or log. The environment is Python lists.

    `method_calls` spells `np.argmax(q[s])` and `np.max(q[s])` as `q[s].argmax()` and `q[s].max()`.
    """
    tables, n_actions, cap = env.tables, env.n_actions, env.cap
    columns = (tables.next_state, tables.observation, tables.reward, tables.ending)
    outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
    rows = [(tables.cumulative[a:b].tolist(), outcomes[a:b]) for a, b in pairwise(tables.row_start)]
    q, draw = np.zeros((env.n_observations, n_actions)), random.Random(0).random
    length, ended = 0, True
    for _ in range(steps):
        if ended or length == cap:
            cumulative, choices = rows[-1]
            state, seen, _, _ = choices[bisect_right(cumulative, draw())]
            length = 0
        if draw() < EPSILON:
            action = int(draw() * n_actions)
        else:
            action = int(q[seen].argmax() if method_calls else np.argmax(q[seen]))
        cumulative, choices = rows[state * n_actions + action]
        state, seen_next, reward, ended = choices[bisect_right(cumulative, draw())]
        future = 0.0 if ended else q[seen_next].max() if method_calls else np.max(q[seen_next])
        q[seen, action] += ALPHA * (reward + GAMMA * future - q[seen, action])
        seen, length = seen_next, length + 1
    return q


@kernel
def walk_table(tables: Tables, steps: int, rng: Rng) -> float:
    """The total reward of random actions. Nothing is learned or kept."""
    outcome, total = draw_outcome(tables, start_row(tables), rng), 0.0
    for _ in range(steps):
        row = tables.next_state[outcome] * tables.n_actions + below(rng, tables.n_actions)
        outcome = draw_outcome(tables, row, rng)
        total += tables.reward[outcome]
        if tables.ending[outcome] != CONTINUES:
            outcome = draw_outcome(tables, start_row(tables), rng)
    return total


@kernel
def count_symbols(symbols: Int32s, counts: Int64s) -> None:
    """One pass, which is all that a learner with a single state needs."""
    for symbol in symbols:
        counts[np.uint32(symbol)] += 1
