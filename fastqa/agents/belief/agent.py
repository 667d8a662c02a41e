"""The schedule of `belief`: learn a model with hidden states, plan on it, check the plan, explore, repeat."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fastqa.agents.actors import random_actor
from fastqa.agents.belief import tuning
from fastqa.agents.belief.beliefs import beliefs_met
from fastqa.agents.belief.explorer import Explorer
from fastqa.agents.belief.exploring import Exploration, make_explorer, play
from fastqa.agents.compiled import CompiledAgent
from fastqa.agents.interaction import Interaction
from fastqa.agents.settings import epsilon_setting, setting, switch
from fastqa.core.belief_policy import BeliefPolicy
from fastqa.core.errors import InputError, check_integer, check_number
from fastqa.core.latent_mdp import MAX_STATES
from fastqa.core.policy import LabelledPolicy
from fastqa.envs.budget import Budget
from fastqa.learners.latent.coding import Log, make_log, make_model
from fastqa.learners.latent.search import Search
from fastqa.models.latent.model import LatentModel
from fastqa.solver.planning import plan_vectors


@dataclass(eq=False)
class Candidate:
    policy: BeliefPolicy
    model: LatentModel
    explorer: Explorer
    returns: list[float] = field(default_factory=list)  # of its greedy episodes

    def is_clearly_worse(self, other: "Candidate") -> bool:
        own, others = np.array(self.returns), np.array(other.returns)
        if not (len(own) and len(others)) or len(own) + len(others) < 3:
            return False
        variance = (own.var() * len(own) + others.var() * len(others)) / (len(own) + len(others) - 2)
        error = np.sqrt(variance * (1 / len(own) + 1 / len(others)))
        return bool(others.mean() - own.mean() > tuning.CLEARLY_WORSE * error + 1e-9 * abs(others.mean()))


@dataclass(kw_only=True, eq=False)
class Belief(CompiledAgent):
    step_cost: ClassVar[int] = 1000

    epsilon: float = epsilon_setting(0.3)
    growth: float = setting(0.3, partial(check_number, low=0.01), "Relearn when the data have grown by this.")
    max_states: int = setting(96, partial(check_integer, low=1, high=MAX_STATES), "The most hidden states.")
    patrols: bool = setting(
        True, switch, "Explore by touring the steps that are seldom taken or hard to predict."
    )
    wander: bool = setting(True, switch, "Sometimes act at random for a while after a surprise.")
    replay: bool = setting(
        True, switch, "Repeat the actions that led to a rare reward which the plan misses."
    )
    cues: bool = setting(True, switch, "Split states by whether one event has come since another.")
    annealing: bool = setting(True, switch, "Let lost edges grow back after a split.")
    pruning: bool = setting(True, switch, "Try the model without its thin edges.")
    checks: bool = setting(True, switch, "Keep the older plan if the newer one does clearly worse.")

    def train(self, env: Interaction, seed: int) -> None:
        self._set_up(env, seed)
        env.play(self.uniform, steps=tuning.RANDOM_STEPS, lengths=(tuning.RANDOM_LENGTH,) * 2)

        while env.share_spent < 1 - tuning.FINAL_SHARE:
            end, newest, checked_from = self._end_of_stage(), self._relearn(final=False), env.steps
            if np.ptp(env.log.arrays.rewards[: env.steps]):
                self._check(newest, int(tuning.CHECK_SHARE * env.steps_until(end)))
            self._adopt_unless_worse(newest)
            self.exploration.review(checked_from)
            batch = env.steps_until(end) // tuning.BATCHES
            while env.share_spent < end:
                self.exploration.play(newest.explorer, batch)

        newest, batch = self._relearn(final=True), env.steps_until(1.0) // tuning.BATCHES
        while not env.exhausted:
            rival = self.best or newest
            self._check(newest if len(newest.returns) <= len(rival.returns) else rival, batch)
        self._adopt_unless_worse(newest)

    def policy(self) -> LabelledPolicy:
        return self.best.policy if self.best else self.env.deploy(self.uniform.state)

    @property
    def model(self) -> LatentModel | None:
        return self.best.model if self.best else None

    def check(self, env: Any, budget: Budget) -> None:
        super().check(env, budget)
        if self.gamma == 1:
            raise InputError("belief plans without a cap, so its gamma must be below 1")

    def _set_up(self, env: Interaction, seed: int) -> None:
        self.env, self.rng, self.uniform = env, np.random.default_rng(seed), random_actor(env)
        self.best: Candidate | None = None
        self.search: Search | None = None
        self.has_settled = False
        self.exploration = Exploration(
            env, self.rng, self.epsilon, patrols=self.patrols, wander=self.wander, replay=self.replay
        )
        self.search_settings = replace(
            tuning.SEARCH,
            cues=self.cues,
            heats=tuning.SEARCH.heats if self.annealing else (0.0,),
            prunings=tuning.SEARCH.prunings if self.pruning else (0.0,),
            cue_pruning=tuning.SEARCH.cue_pruning * self.pruning,
        )

    def _end_of_stage(self) -> float:
        growth = self.growth
        return self.env.end_of_stage(growth, tuning.FEWEST_NEW_STEPS, growth / 3, 1 - tuning.FINAL_SHARE)

    def _relearn(self, *, final: bool) -> Candidate:
        env, traces = self.env, self.env.traces()
        search = self._search(make_log(traces, traces.ends()), final=final)
        model = make_model(traces, search.log, search.best.counts, search.back_off)
        pomdp = model.to_env(self.discount(env.discount, tuning.EPISODIC_GAMMA))
        beliefs = beliefs_met(pomdp, traces, tuning.BELIEFS, self.rng)
        work = tuning.FINAL_WORK if final else tuning.WORK
        vectors, actions = plan_vectors(pomdp, beliefs, tolerance=tuning.TOLERANCE, work=work)
        labels = {name: value for name, value in env.policy_labels().items() if name != "sees_state"}
        policy = BeliefPolicy(pomdp, vectors, actions, **labels)
        return Candidate(policy, model, make_explorer(policy, search.log.alphabet, search.best.counts))

    def _search(self, log: Log, *, final: bool) -> Search:
        if (search := self.search) is None:
            search = self.search = Search(log, self.max_states, self.rng, self.search_settings)
        else:
            search.move_to(log)
        patience, size = tuning.PATIENCE + final - self.has_settled, search.best.counts.n_states
        if self.exploration.is_searching and self.env.steps > tuning.STUCK_STEPS:
            patience = tuning.STUCK_PATIENCE
        for _ in search.rounds(patience, tuning.ROUNDS_PER_PATIENCE * max(patience, tuning.PATIENCE)):
            self.env.report()
        self.has_settled = self.exploration.rewards_differ and search.best.counts.n_states == size
        return search

    def _check(self, candidate: Candidate, steps: int) -> None:
        env, first = self.env, self.env.log.n_episodes
        play(env, candidate.explorer, steps)
        candidate.returns += env.whole_returns(first)

    def _adopt_unless_worse(self, newest: Candidate) -> None:
        """A later model has seen more, so noise in the returns must not keep it out."""
        if self.best is None or not (self.checks and newest.is_clearly_worse(self.best)):
            self.best = newest
