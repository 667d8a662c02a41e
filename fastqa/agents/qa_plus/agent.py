"""The schedule of `qa-plus`: learn a model, explore on it, check its policies, and repeat."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fastqa.agents.actors import random_actor
from fastqa.agents.compiled import CompiledAgent
from fastqa.agents.exploration import Exploration
from fastqa.agents.interaction import Interaction
from fastqa.agents.q_actor import QActor
from fastqa.agents.q_table import QTable
from fastqa.agents.qa_plus import tuning
from fastqa.agents.qa_plus.modelling import Modeller
from fastqa.agents.qa_plus.planning import plan
from fastqa.agents.qa_plus.selection import Candidate, Selection
from fastqa.agents.settings import alpha_setting, count, epsilon_setting, setting, switch, trace_decay_setting
from fastqa.agents.tracking import flagging_memory, recovering_memory
from fastqa.agents.updates import Rule, replay
from fastqa.core.errors import check_integer, check_number
from fastqa.core.memory import make_memory
from fastqa.core.policy import Policy
from fastqa.core.traces import CONTINUES, GOAL
from fastqa.envs.budget import UNLIMITED
from fastqa.learners.evidence.staying import split_by_label
from fastqa.models.model import Model


@dataclass(kw_only=True, eq=False)
class QaPlus(CompiledAgent):
    step_cost: ClassVar[int] = 15

    alpha: float = alpha_setting(0.15)
    epsilon: float = epsilon_setting(0.33)
    trace_decay: float = trace_decay_setting(0.9)
    initial_traces: int = setting(10, count, "Random traces for the first model.")
    growth: float = setting(
        0.25, partial(check_number, low=0.01), "Relearn when the data have grown by this."
    )
    replays: int = setting(2, check_integer, "Passes over all episodes after each relearning.")
    check_share: float = setting(
        0.1, partial(check_number, low=0, high=0.9), "The steps for self-checks; 0 returns the last policy."
    )
    evidence: bool = setting(True, switch, "Use the evidence learner, not IoAlergia.")
    spatial: bool = setting(True, switch, "Also try a model that expects steps to lead nearby.")
    reward_evidence: bool = setting(True, switch, "Let rewards and endings keep model states apart.")
    last_action: bool = setting(True, switch, "Add the last action to the extended state.")
    recover: bool = setting(True, switch, "After an undefined step, resume at the busiest fitting state.")
    steadying: bool = setting(True, switch, "Also check policies from a replay in small steps.")
    planning: bool = setting(True, switch, "Also check the policy that is best in the model.")
    short_episodes: bool = setting(True, switch, "Cut most exploring episodes soon after a success was due.")

    def train(self, env: Interaction, seed: int) -> None:
        self._set_up(env)
        env.play(random_actor(env), episodes=self.initial_traces)
        random_return = env.log.returns(0, env.discount).mean()

        # Each model serves until the data have grown. They grow more while the best policy is unbeaten.
        growth, solved = self.growth, False
        while env.share_spent < 1 - tuning.FINAL_SHARE:
            earlier_best, end = self.selection.best, self._end_of_stage(growth)
            self._relearn(compare=not solved and self.modeller.comparison_is_due(env.steps))
            self._explore_and_check_until(end)
            if (
                earlier_best
                and self.selection.is_unbeaten(earlier_best)
                and earlier_best.mean > random_return
            ):
                solved = growth > self.growth and earlier_best.reaches_goals  # unbeaten twice in a row
                growth = max(min(2 * growth, tuning.LARGEST_GROWTH), self.growth)
            else:
                growth, solved = self.growth, False

        # The rest goes to checks of the last models' policies, and what they leave to exploring.
        if not env.exhausted:
            self._relearn(compare=not solved)
        while not env.exhausted:
            self._check(env.steps_until(1.0), confirm=True)
            self._explore(env.steps_until(1.0) // 2 + env.steps // 100, UNLIMITED, exploit=True)

    def _set_up(self, env: Interaction) -> None:
        self.env = env
        self.rule = Rule(self.alpha, self.discount(env.discount, tuning.EPISODIC_GAMMA), self.trace_decay)
        self.window = 2 if self.last_action and len(env.actions) <= tuning.MOST_ACTIONS else 1
        self.table = QTable(make_memory(len(env.actions), env.observation_bits, window=self.window))
        self.tracked: Model | None = None  # the model that `table` tracks
        self._split: tuple[Model | None, Model | None] = (None, None)
        self.modeller = Modeller(evidence=self.evidence, spatial=self.spatial)
        self.selection = Selection(env)

    def policy(self) -> Policy:
        best = self.selection.best
        return self.env.deploy(best.controller if best else self.table.greedy())

    @property
    def model(self) -> Model | None:
        """The model that the policy tracks, with one label a state."""
        model = self.selection.best.model if self.selection.best else self.tracked
        if model is not self._split[0]:
            self._split = (model, model and split_by_label(model))
        return self._split[1]

    def _end_of_stage(self, growth: float) -> float:
        return self.env.end_of_stage(growth, tuning.FEWEST_NEW_STEPS, growth / 2, 1 - tuning.FINAL_SHARE)

    def _relearn(self, *, compare: bool) -> None:
        """Track a new model with a new Q-table, and add the candidates that the model suggests."""
        env = self.env
        models = self.modeller.learn(env.traces(with_rewards=self.reward_evidence), compare=compare)
        passes = max(self.replays - (env.steps > tuning.MANY_STEPS), min(self.replays, 1))
        self.tracked, self.table = models[0], self._replayed(models[0], self.window, passes)
        if not self.check_share:
            return
        if self.steadying:
            self._add_averaged(self.table.copy())
            if compare and self.window > 1 and 2 * self.table.memory.symbol_bits <= tuning.WIDE_WINDOW_BITS:
                self._add_averaged(self._replayed(models[0], tuning.WIDE_WINDOW, 1))
        if self.planning:
            gamma = self.discount(env.discount, 1 - 1 / (env.episode_length + 1))
            for model in reversed(models):
                tracker = self.table.memory if self.recover and model is self.tracked else None
                self.selection.add(plan(model, env.log, gamma, tracker), model)

    def _replayed(self, model: Model, window: int, passes: int) -> QTable:
        track = recovering_memory if self.recover else flagging_memory
        table = QTable(track(model, self.env.observation_bits, window))
        for _ in range(passes):
            replay(table, self.rule, self.env.log)
        return table

    def _add_averaged(self, table: QTable) -> None:
        """Average the noise out of a table, with one more replay in small steps, and make it a candidate."""
        alpha = self.alpha / max(tuning.AVERAGING_DIVISOR, self.env.steps / tuning.AVERAGING_STEPS)
        trace_decay = min(self.trace_decay, tuning.AVERAGING_TRACE_DECAY)
        replay(table, self.rule._replace(alpha=alpha, trace_decay=trace_decay), self.env.log)
        self.selection.add(table.greedy(), self.tracked)

    def _explore_and_check_until(self, share: float) -> None:
        """The first round explores in long episodes, and the others in brief ones."""
        env = self.env
        long = brief = self._overdue_length() if self.short_episodes else UNLIMITED
        if self.short_episodes and env.episodes > tuning.BRIEF_AFTER_EPISODES:
            brief = min(long, tuning.BRIEF_LENGTH + math.isqrt(env.steps) // tuning.BRIEF_DIVISOR)
        for number in range(tuning.ROUNDS_PER_MODEL):
            steps = env.steps_until(share) // (tuning.ROUNDS_PER_MODEL - number)
            self._explore(steps, brief if number else long, exploit=number > 0)
            self._check(int(self.check_share * env.steps) - self.selection.steps)

    def _explore(self, steps: int, length: int, *, exploit: bool) -> None:
        epsilon = self.epsilon
        if exploit and self._successful_best():
            epsilon /= tuning.EPSILON_DIVISOR
        actor = QActor(self.table, self.rule, Exploration(epsilon, random_ties=True))
        self.env.play(actor, steps=steps + 1, lengths=(length, length))

    def _check(self, steps: int, *, confirm: bool = False) -> None:
        """Add the current greedy policy, check the candidates, and learn from their episodes too."""
        if self.check_share and steps > 0:
            first = self.env.log.n_episodes
            self.selection.add(self.table.greedy(), self.tracked)
            self.selection.run(steps, confirm=confirm)
            replay(self.table, self.rule, self.env.log, first)

    def _overdue_length(self) -> int:
        """Models learn most from the starts of episodes, so it pays to give up once a success is overdue."""
        log, best = self.env.log, self._successful_best()
        returns, endings = log.returns(0, self.rule.gamma), log.arrays.endings[: log.n_episodes]
        successes = np.flatnonzero((endings == GOAL) | ((endings != CONTINUES) & (returns > 0)))
        if not len(successes):
            return UNLIMITED
        episode = successes[returns[successes].argmax()]
        length = log.arrays.offsets[episode + 1] - log.arrays.offsets[episode]
        return int(max(tuning.OVERDUE_FACTOR * length, best.steps / best.episodes if best else 0)) + 1

    def _successful_best(self) -> Candidate | None:
        """The best candidate, if it mostly reaches goals."""
        best = self.selection.best
        return best if best and best.reaches_goals else None
