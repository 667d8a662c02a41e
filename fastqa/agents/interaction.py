"""The environment as compiled agents see it: it plays batches of episodes, counts them and logs them."""

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastqa.agents.episodes import ENDING, MAILBOX_SIZE, OBSERVATION, RESET, REWARD, TRUNCATED, Batch, Player
from fastqa.agents.log import Log
from fastqa.core.labels import Labels
from fastqa.core.policy import Controller, Policy, policy_bits
from fastqa.core.pomdp import Pomdp
from fastqa.core.random import make_rng
from fastqa.core.traces import CONTINUES, GOAL, Traces
from fastqa.envs.budget import UNLIMITED, Budget, Meter
from fastqa.envs.stepping import BATCH_STEPS, CONTINUING_LENGTH

if TYPE_CHECKING:
    from fastqa.envs.outside import IndexedEnv

_OUTSIDE_BATCH_STEPS = 2**12  # outside steps are slow, and progress is reported between batches


class Played(NamedTuple):
    steps: int
    episodes: int
    goals: int


class Interaction(Meter):
    """All that a compiled agent may know of a `Pomdp` or a Gymnasium environment.

    The curve cannot change a run: batches end only between episodes, and share one stream of random numbers.
    """

    def __init__(
        self,
        env: Any,
        budget: Budget,
        seed: int,
        *,
        episode_length: int | None = None,
        label: Callable[[Any], Hashable] | None = None,
        sees_state: bool = False,
    ) -> None:
        super().__init__(budget)
        self._env: Pomdp | IndexedEnv
        if isinstance(env, Pomdp):
            self._env = env.revealed() if sees_state else env
            self._policy_options: dict[str, Any] = {"sees_state": sees_state}
            self.observation_bits, longest = policy_bits(self._env), env.cap or CONTINUING_LENGTH
        else:
            from fastqa.envs import outside

            self._env = indexed = outside.IndexedEnv(env, seed, label)
            self._policy_options = {"label": indexed.label, "action_dtype": indexed.action_dtype}
            self.observation_bits, longest = indexed.observation_bits, indexed.episode_length
        self.name, self.discount = self._env.name, self._env.discount
        self.actions: Labels = self._env.actions
        self.episode_length = episode_length or longest
        self.log = Log(self.observation_bits)
        self._rng = make_rng(seed)
        self._deployed: Policy | None = None

    @property
    def observations(self) -> Labels:
        """Those of a Gymnasium environment are listed as they are first seen."""
        return self._env.observations

    @property
    def steps_left(self) -> int:
        """With a budget of episodes, the most that they could take."""
        return min(self.left.steps, self.left.episodes * self.episode_length)

    def traces(self, *, with_rewards: bool = True) -> Traces:
        return self.log.traces(self.actions, self.observations, with_rewards=with_rewards)

    def whole_returns(self, first_episode: int) -> list[float]:
        """The logged returns from `first_episode` on, without a last one that the budget may have cut."""
        returns: list[float] = self.log.returns(first_episode, self.discount).tolist()
        if self.left.steps == 0 and self.log.arrays.endings[self.log.n_episodes - 1] == CONTINUES:
            return returns[:-1]
        return returns

    def policy_labels(self) -> dict[str, Any]:
        """The keywords with which a policy takes this environment's observations, and gives its actions."""
        return {"actions": self.actions, "observations": self.observations, **self._policy_options}

    def deploy(self, controller: Controller) -> Policy:
        """The same controller gives the same policy again, which the curve need not score twice."""
        if self._deployed is None or self._deployed.controller is not controller:
            self._deployed = Policy(controller, **self.policy_labels())
        return self._deployed

    def end_of_stage(self, growth: float, fewest_steps: int, last_growth: float, last_end: float) -> float:
        """The share of the budget at which to relearn next, up to `last_end`.

        A last stage that would add less than `last_growth` to the data joins the one before.
        """
        end = self.share_spent * (1 + max(growth, min(fewest_steps / self.steps, 1)))
        return end if end * (1 + last_growth) < last_end else last_end

    def play(
        self,
        player: Player,
        *,
        episodes: int = UNLIMITED,
        steps: int = UNLIMITED,
        lengths: tuple[int, int] = (UNLIMITED, UNLIMITED),
        cutoff: int = UNLIMITED,
        keep: bool = True,
    ) -> Played:
        """Play until `episodes` or `steps` are done, and `keep` the episodes in the log.

        Each episode is cut at a length drawn from the range `lengths`. The last one may run past `steps`, but
        never past `cutoff` steps or the budget.
        """
        log, goals, started = self.log, 0, Budget(self.steps, self.episodes)
        last_episode = min(self.episodes + episodes, self.budget.episodes)
        last_step = min(self.steps + cutoff, self.budget.steps)
        last_start = min(self.steps + steps, last_step)
        shortest, longest = min(lengths[0], self.episode_length), min(lengths[1], self.episode_length)
        batch_steps = BATCH_STEPS if isinstance(self._env, Pomdp) else _OUTSIDE_BATCH_STEPS
        while self.episodes < last_episode and self.steps < last_start:
            mark = self.watch()
            count = min(last_episode, mark.episodes) - self.episodes
            pause = min(min(last_start, mark.steps) - self.steps, batch_steps, count * longest)
            count, room = min(count, pause), min(last_step - self.steps, pause + longest)
            first, first_step = log.n_episodes, log.n_steps
            log.reserve(count, room)
            self._play_batch(player, Batch(first, first + count, pause, room, shortest, longest, log.bits))
            self.episodes += log.n_episodes - first
            self.steps += log.n_steps - first_step
            self.total_reward += float(log.arrays.rewards[first_step : log.n_steps].sum())
            goals += int(np.count_nonzero(log.arrays.endings[first : log.n_episodes] == GOAL))
            if not keep:
                log.n_episodes = first
            self.compiled_steps = self.steps if isinstance(self._env, Pomdp) else 0
        return Played(self.steps - started.steps, self.episodes - started.episodes, goals)

    def _play_batch(self, player: Player, batch: Batch) -> None:
        arguments = (player.prepare(min(batch.longest, batch.cutoff)), self.log.arrays, batch, self._rng)
        if isinstance(self._env, Pomdp):
            self.log.n_episodes = player.loops.on_tables(*arguments, self._env.tables)
        else:
            mailbox = np.zeros(MAILBOX_SIZE)
            self.log.n_episodes += _serve(
                self._env, player.loops.by_request(*arguments, mailbox), mailbox.data
            )


def _serve(env: "IndexedEnv", requests: Iterator[int], mail: Any) -> int:
    """Answer a compiled loop's requests, and count its episodes. A memoryview is quickest to write to."""
    episodes, step = 0, env.step
    for request in requests:
        if request == RESET:
            mail[OBSERVATION] = env.reset()
            episodes += 1
        else:
            mail[OBSERVATION], mail[REWARD], mail[ENDING], mail[TRUNCATED] = step(request)
    return episodes
