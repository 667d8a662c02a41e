"""A Gymnasium environment as agents see it. Python steps it; acting and learning are the compiled loop's."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from gymnasium import Env

from fastqa.agents.environments import CONTINUING_LENGTH, Batch, draw_length, record_step
from fastqa.agents.exploration import choose_action, next_epsilon
from fastqa.agents.log import Episodes, Log
from fastqa.agents.q_table import QTable, Rows, has_room
from fastqa.agents.updates import Rule, finish_episode, learn_step, start_episode
from fastqa.core.arrays import Floats
from fastqa.core.errors import InputError
from fastqa.core.kernel import kernel
from fastqa.core.labels import Labels, observation_bits
from fastqa.core.memory import Memory, pack
from fastqa.core.policy import Controller, Policy, outside_action
from fastqa.core.pomdp import Pomdp
from fastqa.core.random import Rng
from fastqa.core.traces import CONTINUES, GOAL, TERMINATED
from fastqa.interop.gym_spaces import action_labels, observation_labelling

OPEN_ENDED_LENGTH = 1_000  # where episodes are cut if the environment states no limit
_BATCH_STEPS = 2**12  # outside steps are slow, and progress is reported between batches
_RESET = -1
_OBSERVATION, _REWARD, _ENDING, _TRUNCATED, _EPSILON, _MAILBOX_SIZE = range(6)


class GymEnvironment:
    """Observations get their indices as they are first seen. Only the first reset is seeded.

    A terminated step is a goal if its `info["is_success"]` says so or, without that key, if it is rewarded.
    """

    def __init__(self, env: Env[Any, Any], seed: int, label: Callable[[Any], Hashable] | None) -> None:
        self._env = env
        self._seed: int | None = seed
        self.actions = action_labels(env)
        self._label, self._max_labels = observation_labelling(env, label)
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
        batch, mailbox = batch._replace(pause=min(batch.pause, _BATCH_STEPS)), np.zeros(_MAILBOX_SIZE)
        actions = [outside_action(action) for action in self.actions]
        mail: Any = mailbox.data  # quicker to write to than the array
        step, identify = self._env.step, self._identify
        for request in _requests(
            table.memory, table.rows, rule, log.arrays, log.n_episodes, batch, rng, mailbox
        ):
            if request == _RESET:
                mail[_OBSERVATION] = identify(self._env.reset(seed=self._seed)[0])
                self._seed = None
                log.n_episodes += 1
                continue
            observation, given, terminated, truncated, info = step(actions[request])
            if not math.isfinite(reward := float(given)):
                raise InputError(f"{self.name} gave the reward {reward}")
            ending = CONTINUES
            if terminated:
                ending = GOAL if info.get("is_success", reward > 0) else TERMINATED
            mail[_OBSERVATION], mail[_REWARD], mail[_ENDING] = identify(observation), reward, ending
            mail[_TRUNCATED] = bool(truncated)
        return float(mailbox[_EPSILON])

    def deploy(self, controller: Controller) -> Policy:
        return Policy(controller, self.actions, self.observations, label=self._label)

    def _identify(self, observation: Any) -> int:
        index = self._index_of.setdefault(self._label(observation), len(self._index_of))
        if index == self._max_labels:
            raise InputError(f"{self.name} showed more than {index:,} observations; pass a coarser label=")
        return index


@kernel
def _requests(
    memory: Memory,
    rows: Rows,
    rule: Rule,
    episodes: Episodes,
    episode: int,
    batch: Batch,
    rng: Rng,
    mailbox: Floats,
) -> Iterator[int]:
    """The episode loop as a generator. It yields _RESET or an action, and finds the answer in `mailbox`."""
    end, epsilon = episode + batch.episodes, batch.exploration.epsilon
    origin = position = episodes.offsets[episode]
    while episode < end and position - origin < batch.pause and has_room(rows, batch.longest):
        length = draw_length(batch, position - origin, rng)
        yield _RESET
        episodes.initial[episode] = mailbox[_OBSERVATION]
        row, step, over = start_episode(memory, rows, episodes, episode), 0, False
        while not over:
            action = choose_action(rows, row, epsilon, batch.exploration.random_ties, rng)
            yield action
            symbol, ended = pack(memory, action, int(mailbox[_OBSERVATION])), mailbox[_ENDING] != CONTINUES
            row = learn_step(memory, rows, rule, row, symbol, mailbox[_REWARD], ended)
            record_step(episodes, position, step, symbol, mailbox[_REWARD], row)
            position, step = position + 1, step + 1
            over = ended or mailbox[_TRUNCATED] != 0 or step == length
        episodes.endings[episode], episodes.offsets[episode + 1] = mailbox[_ENDING], position
        finish_episode(memory, rows, rule, episodes, episode)
        episode, epsilon = episode + 1, next_epsilon(batch.exploration, epsilon)
    mailbox[_EPSILON] = epsilon
