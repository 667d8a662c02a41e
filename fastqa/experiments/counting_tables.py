"""What a user's agent gains on a `Pomdp`: steps from its own Numba loop, and policies from arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastqa.core.arrays import indices
from fastqa.core.errors import InputError
from fastqa.core.memory import make_memory
from fastqa.core.policy import Policy, make_controller, policy_bits
from fastqa.core.pomdp import Pomdp
from fastqa.core.random import make_rng
from fastqa.envs.budget import UNLIMITED, Budget
from fastqa.envs.stepping import BATCH_STEPS, EPISODES, STEPS, Stepper
from fastqa.envs.table_env import PomdpEnv
from fastqa.envs.table_walk import CountedSteps
from fastqa.experiments.counting import CountingEnv

_TABLE_STREAM = 2


class CountingTableEnv(CountedSteps, CountingEnv):
    """Actions and observations are indices."""

    def __init__(self, env: Pomdp, budget: Budget, seed: int) -> None:
        super().__init__(PomdpEnv(env), budget, seed)
        self._walk = self._env._walk
        self._batch: Stepper | None = None  # the one that compiled code is counting in

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._batch is not None:
            self.settle()
        return super().reset(seed=seed, options=options)

    def batches(self) -> Iterator[Stepper]:
        """The environment for a Numba loop, again and again until the budget is spent.

        The loop plays episodes while `running(batch)`, with `reset` and `step` from `fastqa.envs.stepping`.
        """
        tables, rng = self._env.pomdp.tables, make_rng(self._seed + self.steps, _TABLE_STREAM)
        self.settle()
        while not self.exhausted:
            mark = self.watch()
            last_step = min(mark.steps, self.budget.steps, self.steps + BATCH_STEPS)
            pause = Budget(last_step, min(mark.episodes, self.budget.episodes))
            counts, total_reward = np.array([self.steps, self.episodes, 0, self.steps]), np.zeros(1)
            self._cutoff = self._alarm = self.steps
            batch = Stepper(
                tables, rng, self.episode_length or UNLIMITED, self.budget, pause, counts, total_reward
            )
            self._batch = batch
            yield batch
            if not self.settle():
                raise InputError("the loop took no step: play episodes while running(batch)")

    def settle(self) -> int:
        """Count the steps of the batch that is open, if any, and close it."""
        batch, self._batch = self._batch, None
        if batch is None:
            return 0
        steps = int(batch.counts[STEPS]) - self.steps
        self.steps, self.compiled_steps = self.steps + steps, self.compiled_steps + steps
        self.episodes = int(batch.counts[EPISODES])
        self.total_reward += float(batch.total_reward[0])
        self._cutoff = self._alarm = self.steps
        batch.counts[STEPS] = UNLIMITED
        return steps

    def finite_state_policy(self, actions: ArrayLike, successors: ArrayLike | None = None) -> Policy:
        """A policy from arrays. Unlike a Python object, it is scored exactly and quickly, and saved.

        Parameters:
            actions: The action for each observation or, with `successors`, for each node.
            successors: `[node, observation]`, the next node. An episode's first observation leaves node 0.
        """
        env = self._env.pomdp
        if successors is None:
            chosen = indices("actions", actions, env.n_actions, env.n_observations)
            memory = make_memory(env.n_actions, policy_bits(env), window=1)
        else:
            chosen, targets = indices("actions", actions, env.n_actions), np.asarray(successors)
            if targets.shape != (len(chosen), env.n_observations):
                raise InputError(f"successors must be shaped (nodes, observations), not {targets.shape}")
            rows = np.append(np.arange(len(chosen)), 0)  # the last is for the start of an episode
            memory = make_memory(
                env.n_actions,
                policy_bits(env),
                source=rows.repeat(env.n_observations),
                action=np.append(chosen, env.n_actions).repeat(env.n_observations),
                observation=np.tile(np.arange(env.n_observations), len(rows)),
                target=indices("successors", targets[rows].ravel(), len(chosen)),
                fallback=np.zeros(len(chosen), np.int32),
            )
        return Policy(make_controller(memory, np.arange(len(chosen)), chosen), env.actions, env.observations)

    def _inner_seed(self, seed: int) -> int:
        """Not the seed itself, or an agent's `default_rng(seed)` would repeat the environment's draws."""
        return int(make_rng(seed, _TABLE_STREAM)[0])
