"""What an agent can do with an environment, and the compiled episode loop for a `Pomdp`."""

from typing import NamedTuple, Protocol

import numpy as np

from fastqa.agents.exploration import Exploration, choose_action, next_epsilon
from fastqa.agents.log import Episodes, Log
from fastqa.agents.q_table import QTable, Row, Rows, has_room
from fastqa.agents.updates import Rule, finish_episode, learn_step, start_episode
from fastqa.core.kernel import inline, kernel
from fastqa.core.labels import Labels
from fastqa.core.memory import Memory, pack
from fastqa.core.policy import Controller, Policy, policy_bits
from fastqa.core.pomdp import Pomdp, Tables, draw_outcome, start_row
from fastqa.core.random import Rng, below
from fastqa.core.traces import CONTINUES

CONTINUING_LENGTH = 50  # where the episodes of a task without a cap are cut


class Batch(NamedTuple):
    """Episodes to play and append to a log that has room for them."""

    episodes: int
    pause: int  # no episode starts after this many steps
    cutoff: int  # and none goes on after this many
    shortest: int  # each is cut at a length drawn from shortest..longest
    longest: int
    exploration: Exploration


class Environment(Protocol):
    """All that an agent may know of its environment."""

    name: str
    actions: Labels
    observation_bits: int
    discount: float
    episode_length: int

    @property
    def observations(self) -> Labels: ...

    def play(self, table: QTable, rule: Rule, log: Log, batch: Batch, rng: Rng) -> float:
        """Play at least one episode of the batch, and return the next ε."""

    def deploy(self, controller: Controller) -> Policy: ...


class TableEnvironment:
    def __init__(self, env: Pomdp, sees_state: bool = False) -> None:
        shown = env.revealed() if sees_state else env
        self._tables, self._sees_state = shown.tables, sees_state
        self.name = env.name
        self.actions: Labels = shown.actions
        self.observations: Labels = shown.observations
        self.observation_bits = policy_bits(shown)
        self.discount = env.discount
        self.episode_length = env.cap or CONTINUING_LENGTH

    def play(self, table: QTable, rule: Rule, log: Log, batch: Batch, rng: Rng) -> float:
        log.n_episodes, epsilon = _play(
            self._tables, table.memory, table.rows, rule, log.arrays, log.n_episodes, batch, rng
        )
        return epsilon

    def deploy(self, controller: Controller) -> Policy:
        return Policy(controller, self.actions, self.observations, sees_state=self._sees_state)


@inline
def draw_length(batch: Batch, steps_played: int, rng: Rng) -> int:
    length = batch.longest
    if batch.shortest < batch.longest:
        length = batch.shortest + below(rng, batch.longest - batch.shortest + 1)
    return min(length, batch.cutoff - steps_played)


@inline
def record_step(episodes: Episodes, position: int, step: int, symbol: int, reward: float, row: Row) -> None:
    episodes.symbols[np.uint64(position)] = symbol
    episodes.rewards[np.uint64(position)] = reward
    episodes.visited[np.uint64(step + 1)] = row


@kernel
def _play(
    tables: Tables,
    memory: Memory,
    rows: Rows,
    rule: Rule,
    episodes: Episodes,
    episode: int,
    batch: Batch,
    rng: Rng,
) -> tuple[int, float]:
    """Returns the episodes now in the log, and the next ε."""
    end, epsilon = episode + batch.episodes, batch.exploration.epsilon
    origin = position = episodes.offsets[episode]
    while episode < end and position - origin < batch.pause and has_room(rows, batch.longest):
        length = draw_length(batch, position - origin, rng)
        outcome = draw_outcome(tables, start_row(tables), rng)
        episodes.initial[episode] = tables.observation[outcome]
        row = start_episode(memory, rows, episodes, episode)
        for step in range(length):
            action = choose_action(rows, row, epsilon, batch.exploration.random_ties, rng)
            outcome = draw_outcome(tables, tables.next_state[outcome] * tables.n_actions + action, rng)
            symbol = pack(memory, action, tables.observation[outcome])
            reward, ended = tables.reward[outcome], tables.ending[outcome] != CONTINUES
            row = learn_step(memory, rows, rule, row, symbol, reward, ended)
            record_step(episodes, position, step, symbol, reward, row)
            position += 1
            if ended:
                break
        episodes.endings[episode] = tables.ending[outcome]
        episodes.offsets[episode + 1] = position
        finish_episode(memory, rows, rule, episodes, episode)
        episode += 1
        epsilon = next_epsilon(batch.exploration, epsilon)
    return episode, epsilon
