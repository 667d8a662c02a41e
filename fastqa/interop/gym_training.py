"""A Gymnasium environment as agents see it. Python steps it; acting and learning are the compiled loop's."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from gymnasium import Env

from fastqa.agents.environments import CONTINUING_LENGTH, Batch, draw_length, record_step
from fastqa.agents.exploration import choose_action, next_epsilon
from fastqa.agents.log import Episodes, Log
from fastqa.agents.q_table import QTable, Row, Rows, has_room
from fastqa.agents.updates import Rule, finish_episode, learn_step, start_episode
from fastqa.core.arrays import NONE, Int64s
from fastqa.core.errors import InputError
from fastqa.core.kernel import bind, lean_kernel
from fastqa.core.labels import Labels, observation_bits
from fastqa.core.memory import Memory, pack
from fastqa.core.policy import Controller, Policy, outside_action
from fastqa.core.pomdp import Pomdp
from fastqa.core.random import Rng
from fastqa.core.traces import CONTINUES, GOAL, TERMINATED
from fastqa.interop.gym_spaces import action_labels, observation_labelling

OPEN_ENDED_LENGTH = 1_000  # where episodes are cut if the environment states no limit
_BATCH_STEPS = 2**12  # outside steps are slow, and progress is reported between batches
_EPISODE, _STEP, _LENGTH, _ACTION, _ORIGIN = range(5)  # the entries of a cursor


class GymEnvironment:
    """Observations get their indices as they are first seen. Only the first reset is seeded.

    A terminated step is a goal if its `info["is_success"]` says so or, without that key, if it is rewarded.
    """

    def __init__(self, env: Env[Any, Any], seed: int, label: Callable[[Any], Hashable] | None) -> None:
        self._env = env
        self._seed: int | None = seed
        self.actions = action_labels(env)
        self._label, self._max_labels = observation_labelling(env, label)
        self._react: Callable[..., int] | None = None
        self._index_of: dict[Hashable, int] = {}
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.observation_bits = observation_bits(len(self.actions), self._max_labels + 1)
        ours = getattr(env.unwrapped, "pomdp", None)
        self.discount = ours.discount if isinstance(ours, Pomdp) else 1.0
        unstated = (ours.cap or CONTINUING_LENGTH) if isinstance(ours, Pomdp) else OPEN_ENDED_LENGTH
        self.episode_length = (env.spec and env.spec.max_episode_steps) or unstated

    @property
    def observations(self) -> Labels:
        return tuple(self._index_of)

    def play(self, table: QTable, rule: Rule, log: Log, batch: Batch, rng: Rng) -> float:
        cursor = np.array([log.n_episodes, NONE, 0, 0, log.n_steps], np.int64)
        fixed = (table.memory, table.rows, rule, log.arrays, batch, rng, cursor)
        react = self._react = self._react or bind(_react, *fixed, 0.0, 0, 0.0, 0, False)
        step, identify, epsilon = self._env.step, self._identify, float(batch.exploration.epsilon)
        actions = [outside_action(action) for action in self.actions]
        end, pause = log.n_episodes + batch.episodes, log.n_steps + min(batch.pause, _BATCH_STEPS)
        while log.n_episodes < end and log.n_steps < pause and has_room(table.rows, batch.longest):
            observation, _ = self._env.reset(seed=self._seed)
            self._seed = None
            action = react(*fixed, epsilon, identify(observation), 0.0, CONTINUES, False)
            while action != NONE:
                observation, given, terminated, truncated, info = step(actions[action])
                if not math.isfinite(reward := float(given)):
                    raise InputError(f"{self.name} gave the reward {reward}")
                ending = CONTINUES
                if terminated:
                    ending = GOAL if info.get("is_success", reward > 0) else TERMINATED
                action = react(*fixed, epsilon, identify(observation), reward, ending, bool(truncated))
            log.n_episodes += 1
            epsilon = next_epsilon(batch.exploration, epsilon)
        return epsilon

    def deploy(self, controller: Controller) -> Policy:
        return Policy(controller, self.actions, self.observations, label=self._label)

    def _identify(self, observation: Any) -> int:
        index = self._index_of.setdefault(self._label(observation), len(self._index_of))
        if index == self._max_labels:
            raise InputError(f"{self.name} showed more than {index:,} observations; pass a coarser label=")
        return index


@lean_kernel
def _react(
    memory: Memory,
    rows: Rows,
    rule: Rule,
    episodes: Episodes,
    batch: Batch,
    rng: Rng,
    cursor: Int64s,
    epsilon: float,
    observation: int,
    reward: float,
    ending: int,
    truncated: bool,
) -> int:
    """Take in a reset or a step, and return the next action, or NONE once the episode is over."""
    episode, step = cursor[_EPISODE], cursor[_STEP]
    first = episodes.offsets[episode]
    if step == NONE:
        cursor[_LENGTH] = draw_length(batch, first - cursor[_ORIGIN], rng)
        episodes.initial[episode] = observation
        row = start_episode(memory, rows, episodes, episode)
    else:
        symbol, row = pack(memory, cursor[_ACTION], observation), Row(episodes.visited[step])
        row = learn_step(memory, rows, rule, row, symbol, reward, ending != CONTINUES)
        record_step(episodes, first + step, step, symbol, reward, row)
    if ending != CONTINUES or truncated or step + 1 == cursor[_LENGTH]:
        episodes.endings[episode] = ending
        episodes.offsets[episode + 1] = first + step + 1
        finish_episode(memory, rows, rule, episodes, episode)
        cursor[_EPISODE], cursor[_STEP] = episode + 1, NONE
        return NONE
    action = choose_action(rows, row, epsilon, batch.exploration.random_ties, rng)
    cursor[_STEP], cursor[_ACTION] = step + 1, action
    return action
