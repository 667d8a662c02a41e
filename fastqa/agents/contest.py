"""Self-checks: candidate policies play greedy episodes, and the one with the best assured return leads."""

import math
from dataclasses import dataclass

import numpy as np

from fastqa.agents.interaction import UNLIMITED, Interaction
from fastqa.agents.q_table import QTable
from fastqa.core.traces import CONTINUES
from fastqa.models.model import Model

MOST_CANDIDATES = 5
CAUTION = 1.0  # standard errors that an assured return lies below the mean
HOPE = 2.0  # and that a hoped-for return lies above it
UNSEEN_FAILURES = 0.25  # episodes as bad as the worst of all, charged to every candidate
DEFENCE = 0.2  # episodes that a leader must have played for each candidate so far
_ROUNDING = 1e-9


@dataclass(eq=False)
class Candidate:
    table: QTable  # never updated
    model: Model | None
    episodes: int = 0
    mean: float = 0.0
    squares: float = 0.0  # of the returns' deviations from their mean


class Contest:
    """Each round checks the leader or the most promising rival, whichever is less certain."""

    def __init__(self, interaction: Interaction) -> None:
        self.interaction = interaction
        self.leader: Candidate | None = None
        self.steps = self._entered = 0
        self._rivals: list[Candidate] = []
        self._worst = math.inf
        self._squares, self._freedom = 0.0, 0

    def enter(self, table: QTable, model: Model | None) -> None:
        self._entered += 1
        self._rivals.append(Candidate(table, model))
        if len(self._rivals) > MOST_CANDIDATES:
            self._rivals.remove(min(self._rivals, key=self._hoped))

    def run(self, steps: int, audition: int) -> None:
        """Check for about `steps`, or until no rival could do better than the leader."""
        end = self.steps + steps
        while self.steps < end and not self.interaction.exhausted and (candidate := self._next()):
            self._check(candidate, end - self.steps, UNLIMITED if candidate.episodes else audition)
            self._rank()

    def _next(self) -> Candidate | None:
        rival, leader = max(reversed(self._rivals), key=self._hoped, default=None), self.leader
        if leader is None or (rival and not rival.episodes):
            return rival
        if leader.mean > self._worst and leader.episodes < DEFENCE * self._entered:
            return leader
        if rival and self._hoped(rival) > leader.mean + _ROUNDING * abs(leader.mean):
            return leader if leader.episodes < rival.episodes else rival
        return None

    def _check(self, candidate: Candidate, steps: int, length: int) -> None:
        interaction, log = self.interaction, self.interaction.log
        first = log.n_episodes
        self.steps += interaction.play(
            candidate.table, episodes=candidate.episodes + 1, steps=steps, lengths=(length, length)
        ).steps
        returns = log.returns(first, interaction.env.discount)
        if interaction.left.steps == 0 and log.arrays.endings[log.n_episodes - 1] == CONTINUES:
            returns = returns[:-1]  # the budget may have cut it short
        if count := len(returns):
            mean, before = float(returns.mean()), candidate.episodes
            shift, candidate.episodes = mean - candidate.mean, before + count
            squares = float(np.square(returns - mean).sum()) + shift**2 * before * count / (before + count)
            candidate.squares += squares
            self._squares, self._freedom = self._squares + squares, self._freedom + count - (before == 0)
            candidate.mean += shift * count / candidate.episodes
            self._worst = min(self._worst, float(returns.min()))

    def _rank(self) -> None:
        everyone = [self.leader, *self._rivals] if self.leader else self._rivals
        if checked := [candidate for candidate in everyone if candidate.episodes]:
            self.leader = leader = max(reversed(checked), key=self._assured)
            self._rivals = [candidate for candidate in everyone if candidate is not leader]

    def _assured(self, candidate: Candidate) -> float:
        failures = UNSEEN_FAILURES / (candidate.episodes + UNSEEN_FAILURES)
        return candidate.mean - failures * (candidate.mean - self._worst) - CAUTION * self._error(candidate)

    def _hoped(self, candidate: Candidate) -> float:
        return candidate.mean + HOPE * self._error(candidate) if candidate.episodes else math.inf

    def _error(self, candidate: Candidate) -> float:
        """The mean's standard error. All candidates' variance stands in for what few episodes cannot tell."""
        prior = self._squares / max(self._freedom, 1)
        return math.sqrt(candidate.squares + prior) / candidate.episodes
