"""Our agent: relearn often, learn values that tolerate a wrong model, and deploy only what was checked."""

import numpy as np

from fastqa.agents.contest import Contest
from fastqa.agents.exploration import Exploration
from fastqa.agents.interaction import UNLIMITED, Interaction
from fastqa.agents.planning import plan
from fastqa.agents.q_table import QTable
from fastqa.agents.settings import QaPlusSettings
from fastqa.agents.tracking import flagging_memory, recovering_memory
from fastqa.agents.updates import Rule, replay
from fastqa.automata.evidence import learn_evidence
from fastqa.automata.ioalergia import ioalergia
from fastqa.automata.weighing import EvidenceSettings
from fastqa.core.memory import make_memory
from fastqa.core.policy import Controller
from fastqa.core.traces import CONTINUES, GOAL
from fastqa.models.model import Model

EPISODIC_GAMMA = 0.95
EVIDENCE = EvidenceSettings(floor=-0.5)
ALERGIA_EPS = 0.05
ROUNDS = 3  # of exploring and checking, for each model
FINAL_SHARE = 0.1  # of the budget: the last model's candidates are checked in it
CUT = 1.5  # short episodes are this many times as long as the best so far
SETTLING = 10  # how many times smaller the step size of the settled candidate is
MOST_GROWTH = 1.0
AUDITION = 1.0
FULL = 1
PLAN_HORIZON = 1.0


class QaPlus:
    def __init__(self, interaction: Interaction, settings: QaPlusSettings) -> None:
        self.interaction, self.settings = interaction, settings
        env = interaction.env
        self.rule = Rule(
            settings.alpha, settings.discount(env.discount, EPISODIC_GAMMA), settings.trace_decay
        )
        self.window = 2 if settings.last_action else 1
        self.table = QTable(make_memory(len(env.actions), env.observation_bits, window=self.window))
        self.latest_model: Model | None = None
        self.contest = Contest(interaction)

    @property
    def model(self) -> Model | None:
        return self.latest_model if self.contest.leader is None else self.contest.leader.model

    def controller(self) -> Controller:
        return (self.table if self.contest.leader is None else self.contest.leader.table).greedy()

    def train(self) -> None:
        interaction, settings = self.interaction, self.settings
        last_start = 1 - FINAL_SHARE
        interaction.play(
            self.table, self.rule, episodes=settings.initial_traces, exploration=Exploration(1.0)
        )
        by_chance = interaction.log.returns(0, interaction.env.discount).mean()
        growth = settings.growth
        while (spent := interaction.share_of(interaction.budget)) < last_start:
            self._relearn()
            leader, cut = self.contest.leader, self._short_length()
            end = spent * (1 + growth)
            end = last_start if end * (1 + growth / 2) > last_start else end
            for number in range(ROUNDS):
                self._explore(
                    self._steps_until(end) // (ROUNDS - number) + 1, cut if number >= FULL else UNLIMITED
                )
                self._check(
                    int(settings.check_share * interaction.steps) - self.contest.steps,
                    int(min(AUDITION * cut, UNLIMITED)),
                )
            settled = leader is not None and leader is self.contest.leader and leader.mean > by_chance
            growth = min(1.5 * growth, max(MOST_GROWTH, settings.growth)) if settled else settings.growth
        if not interaction.exhausted:
            self._relearn()
        while not interaction.exhausted:
            self._check(self._steps_until(1.0) + 1, UNLIMITED)
            self._explore(int(interaction.steps * FINAL_SHARE / 8) + 1, UNLIMITED)

    def _steps_until(self, share: float) -> int:
        """About how many more steps it takes until this share of the budget is spent."""
        interaction = self.interaction
        return max(int(interaction.steps * (share / interaction.share_of(interaction.budget) - 1)), 0)

    def _relearn(self) -> None:
        interaction, settings, env = self.interaction, self.settings, self.interaction.env
        traces = interaction.traces(with_rewards=settings.reward_evidence)
        model = learn_evidence(traces, EVIDENCE) if settings.evidence else ioalergia(traces, ALERGIA_EPS)
        track = recovering_memory if settings.recover else flagging_memory
        self.latest_model, self.table = model, QTable(track(model, env.observation_bits, self.window))
        for _ in range(settings.replays):
            replay(self.table, self.rule, interaction.log)
        if settings.check_share and SETTLING:
            settled = self.table.copy()
            replay(settled, self.rule._replace(alpha=settings.alpha / SETTLING), interaction.log)
            self.contest.enter(settled, model)
        if settings.planning and settings.check_share:
            gamma = settings.discount(env.discount, 1 - 1 / (PLAN_HORIZON * interaction.episode_length))
            controller = plan(
                model, recovering_memory(model, env.observation_bits, 0), interaction.log, gamma
            )
            self.contest.enter(QTable.acting_as(controller), model)

    def _explore(self, steps: int, length: int) -> None:
        exploration = Exploration(self.settings.epsilon, random_ties=True)
        self.interaction.play(
            self.table, self.rule, steps=steps, exploration=exploration, lengths=(length, length)
        )

    def _check(self, steps: int, audition: int) -> None:
        """Enter the current greedy policy, hold the contest, and learn from its episodes too."""
        if self.settings.check_share and steps > 0:
            first = self.interaction.log.n_episodes
            self.contest.enter(self.table.copy(), self.latest_model)
            self.contest.run(steps, audition)
            replay(self.table, self.rule, self.interaction.log, first)

    def _short_length(self) -> int:
        """Models learn most from the starts of episodes, so it pays to give up soon after a success was due."""
        log = self.interaction.log
        returns = log.returns(0, self.rule.gamma)
        endings = log.arrays.endings[: log.n_episodes]
        successes = np.flatnonzero((endings == GOAL) | ((endings != CONTINUES) & (returns > 0)))
        if not self.settings.short_episodes or not len(successes):
            return UNLIMITED
        best = successes[returns[successes].argmax()]
        return int(CUT * (log.arrays.offsets[best + 1] - log.arrays.offsets[best])) + 1
