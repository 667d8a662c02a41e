"""The only way from an agent to its environment: it counts every step and holds the budget."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastqa.agents.environments import Batch, Environment
from fastqa.agents.exploration import Exploration
from fastqa.agents.log import Log
from fastqa.agents.q_table import QTable
from fastqa.agents.updates import BATCH_STEPS, Rule
from fastqa.core.random import make_rng
from fastqa.core.traces import GOAL, Traces

UNLIMITED = 2**62
NO_LEARNING = Rule()
GREEDY = Exploration()


class Budget(NamedTuple):
    steps: int = UNLIMITED
    episodes: int = UNLIMITED


class Played(NamedTuple):
    steps: int
    episodes: int
    goals: int
    epsilon: float  # for the next episode


class Interaction:
    """`watch` is called between batches, and returns the steps and episodes at which to call it next.

    It cannot change a run: batches end only between episodes, and share one stream of random numbers.
    """

    def __init__(self, env: Environment, budget: Budget, seed: int, episode_length: int | None) -> None:
        self.env, self.budget = env, budget
        self.episode_length = episode_length or env.episode_length
        self.log = Log(env.observation_bits)
        self.steps = self.episodes = 0
        self.total_reward = 0.0
        self.watch: Callable[[], Budget] = Budget
        self._rng = make_rng(seed)

    @property
    def left(self) -> Budget:
        return Budget(self.budget.steps - self.steps, self.budget.episodes - self.episodes)

    @property
    def exhausted(self) -> bool:
        return min(self.left) <= 0

    def share_of(self, budget: Budget) -> float:
        return max(self.steps / budget.steps, self.episodes / budget.episodes)

    def traces(self, *, with_rewards: bool) -> Traces:
        return self.log.traces(self.env.actions, self.env.observations, with_rewards=with_rewards)

    def play(
        self,
        table: QTable,
        rule: Rule = NO_LEARNING,
        *,
        episodes: int = UNLIMITED,
        steps: int = UNLIMITED,
        exploration: Exploration = GREEDY,
        lengths: tuple[int, int] = (UNLIMITED, UNLIMITED),
        cutoff: int = UNLIMITED,
        keep: bool = True,
    ) -> Played:
        """Play ε-greedily until `episodes` or `steps` are done, and `keep` the episodes in the log.

        The last episode may run past `steps`, but never past `cutoff` steps or the budget.
        """
        log, goals, started = self.log, 0, Budget(self.steps, self.episodes)
        last_episode = min(self.episodes + episodes, self.budget.episodes)
        last_step = min(self.steps + cutoff, self.budget.steps)
        last_start = min(self.steps + steps, last_step)
        shortest, longest = (min(length, self.episode_length) for length in lengths)
        while self.episodes < last_episode and self.steps < last_start:
            mark = self.watch()
            count = min(last_episode, mark.episodes) - self.episodes
            pause = min(min(last_start, mark.steps) - self.steps, BATCH_STEPS, count * longest)
            count, room = min(count, pause), min(last_step - self.steps, pause + longest)
            first_episode, first_step = log.n_episodes, log.n_steps
            log.reserve(count, room, longest)
            table.reserve(longest)
            batch = Batch(count, pause, room, shortest, longest, exploration)
            exploration = exploration._replace(epsilon=self.env.play(table, rule, log, batch, self._rng))
            self.episodes += log.n_episodes - first_episode
            self.steps += log.n_steps - first_step
            self.total_reward += float(log.arrays.rewards[first_step : log.n_steps].sum())
            goals += int(np.count_nonzero(log.arrays.endings[first_episode : log.n_episodes] == GOAL))
            if not keep:
                log.n_episodes = first_episode
        return Played(
            self.steps - started.steps, self.episodes - started.episodes, goals, exploration.epsilon
        )
