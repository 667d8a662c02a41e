"""Scores by dense linear algebra, for a policy given as plain functions of a hashable memory."""

import math

import numpy as np


def outcomes(env, state=None, action=0):
    """(probability, next state, observation, reward, ending) of a step, or of the start."""
    tables = env.tables
    row = env.n_states * env.n_actions if state is None else state * env.n_actions + action
    part = slice(tables.row_start[row], tables.row_start[row + 1])
    columns = tables.probability, tables.next_state, tables.observation, tables.reward, tables.ending
    return list(zip(*(column[part].tolist() for column in columns), strict=True))


def score(env, remember, choose):
    """`remember(memory, action, observation)` starts from (None, None); `choose` lists actions to draw."""
    starts = [(p, (state, remember(None, None, seen))) for p, state, seen, _, _ in outcomes(env)]
    nodes, steps = list(dict.fromkeys(node for _, node in starts)), []
    for index, (state, memory) in enumerate(nodes):
        for action in choose(memory):
            for p, after, seen, paid, ending in outcomes(env, state, action):
                node = (after, remember(memory, action, seen))
                if not ending and node not in nodes:
                    nodes.append(node)
                steps.append((index, p / len(choose(memory)), node, paid, ending))
    n = len(nodes)
    moves, (start, reward, goal) = np.zeros((n, n)), np.zeros((3, n))
    for p, node in starts:
        start[nodes.index(node)] += p
    for index, p, node, paid, ending in steps:
        reward[index] += p * paid
        goal[index] += p * (ending == 2)
        if not ending:
            moves[index, nodes.index(node)] += p

    if env.cap:
        masses = [start]
        while len(masses) < env.cap:
            masses.append(masses[-1] @ moves)
        value = sum(env.discount**t * mass @ reward for t, mass in enumerate(masses))
        visits = sum(masses)
        length = visits.sum()
    else:
        value = start @ np.linalg.solve(np.eye(n) - env.discount * moves, reward)
        leaks = moves.sum(axis=1) < 1 - 1e-12
        for _ in range(n):
            leaks |= moves @ leaks > 0
        visits = np.linalg.solve((np.eye(n) - moves * leaks[:, None]).T, start)
        length = visits.sum() if leaks.all() else math.inf if env.tables.ending.any() else None
    return value, visits @ goal if (env.tables.ending == 2).any() else None, length
