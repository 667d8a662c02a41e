"""Chooses the defaults of `recurrent_ppo.py`, on seeds that no benchmark uses. It takes half an hour.

python -m examples.tune_recurrent_ppo
"""

from itertools import product

import numpy as np

import fastqa
from examples.recurrent_ppo import RecurrentPPO
from fastqa.envs.suites import load_suite

TASKS = (
    "office",
    "t-maze:penalty=0",
    "repeat-previous:lag=1",
    "recall-count:length=3",
    "key-door:length=3",
    "maintenance:stages=2",
)
BASE = {"learning_rate": 0.003, "rollout": 250, "batch_size": 125, "epochs": 4, "entropy": 0.01}
LEADER = {"learning_rate": 0.01, "epochs": 8, "entropy": 0.03}  # of the first six; the others vary it
CHANGES = (
    {},
    {"learning_rate": 0.0003, "epochs": 10, "entropy": 0.0},  # the library's defaults for these three
    {"learning_rate": 0.01},
    {"learning_rate": 0.01, "entropy": 0.05},
    {"learning_rate": 0.01, "rollout": 125, "entropy": 0.03},
    LEADER,
    LEADER | {"epochs": 16},
    LEADER | {"learning_rate": 0.02},
    *(LEADER | {"entropy": entropy} for entropy in (0.1, 0.2, 0.4)),
    LEADER | {"entropy": 0.1, "epochs": 16},
    LEADER | {"entropy": 0.1, "gae_lambda": 0.7},
    LEADER | {"rollout": 500, "batch_size": 250, "epochs": 16},
    LEADER | {"gae_lambda": 0.98},
    LEADER | {"gae_lambda": 0.7},
)
SEEDS, SCORING_STEPS = (0, 1), 3000


def main() -> None:
    known = {task.spec: task for suite in ("paper", "core") for task in load_suite(suite).tasks}
    print(f"Scores of {len(SEEDS)} seeds each on", ", ".join(TASKS))
    for change in CHANGES:
        scores: dict[str, list[float]] = {"greedy": [], "sampled": []}
        for task, seed in product(map(known.__getitem__, TASKS), SEEDS):
            env = fastqa.load_env(task.spec)
            run = fastqa.train(
                env, RecurrentPPO, steps=task.steps, seed=seed, curve_points=1, **BASE | change
            )
            for kind, run.policy.rng in (("greedy", None), ("sampled", np.random.default_rng(seed))):
                scores[kind].append(
                    task.score(fastqa.evaluate(env, run.policy, max_steps=SCORING_STEPS).value)
                )
        for kind, row in scores.items():
            print(*(f"{score:5.2f}" for score in row), f"mean {np.mean(row):.2f}", kind, change, flush=True)


if __name__ == "__main__":
    main()
