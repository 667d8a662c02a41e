"""Beliefs as dictionaries, optimal values by recursion, and minimal models by comparing every pair."""

import itertools
from collections import defaultdict

from tests.naive.evaluation import outcomes

OUTSIDE = {None: 1.0}  # the belief before an episode


def step(env, belief, action):
    """The expected reward, and for each observation (its chance, the chance of going on, the next belief)."""
    reward, chance, mass = 0.0, defaultdict(float), defaultdict(lambda: defaultdict(float))
    for state, held in belief.items():
        for p, after, seen, paid, ending in outcomes(env, state, action):
            reward += held * p * paid
            chance[seen] += held * p
            if not ending:
                mass[seen][after] += held * p
    going_on = {seen: sum(mass[seen].values()) for seen in chance}
    return reward, {
        seen: (chance[seen], going_on[seen], {state: p / going_on[seen] for state, p in mass[seen].items()})
        for seen in sorted(chance)
    }


def optimum(env, steps):
    """The best expected return of the first `steps` steps."""

    def expected(branches, left):
        return sum(going_on * best(after, left) for _, going_on, after in branches.values() if going_on)

    def best(belief, left):
        if not left:
            return 0.0
        choices = [step(env, belief, action) for action in range(env.n_actions)]
        return max(reward + env.discount * expected(branches, left - 1) for reward, branches in choices)

    return expected(step(env, OUTSIDE, 0)[1], steps)


def edges_of(model, state):
    return {
        (model.edge_action[edge], model.edge_observation[edge]): (
            model.edge_probability[edge],
            model.edge_target[edge],
        )
        for edge in range(model.edge_start[state], model.edge_start[state + 1])
    }


def minimal_size(model):
    states = list(model.initial_states)
    for state in states:
        states += {target for _, target in edges_of(model, state).values()} - set(states)

    def alike(one, other):
        ours, theirs = edges_of(model, one), edges_of(model, other)
        return ours.keys() == theirs.keys() and all(
            abs(p - theirs[key][0]) < 1e-9 and (target, theirs[key][1]) in same
            for key, (p, target) in ours.items()
        )

    same = {
        (a, b) for a, b in itertools.product(states, states) if model.state_label[a] == model.state_label[b]
    }
    while same != (fewer := {pair for pair in same if alike(*pair)}):
        same = fewer
    return sum(all((state, other) not in same for other in states if other < state) for state in states)
