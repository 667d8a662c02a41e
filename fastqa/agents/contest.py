"""Self-checks: candidate policies play greedy episodes, and the one with the best assured return leads."""

import math
from dataclasses import dataclass
from functools import cached_property

from fastqa.agents.interaction import Interaction
from fastqa.agents.q_table import QTable
from fastqa.core.policy import Controller
from fastqa.core.traces import CONTINUES
from fastqa.models.model import Model

MOST_RIVALS = 6
CAUTION = 1.0  # standard errors that an assured return lies below the mean
HOPE = 2.0  # and that a hoped-for return lies above it
UNSEEN_FAILURES = 0.25  # episodes as bad as the worst of all, charged to every candidate
DEFENCE = 0.2  # episodes that a leader must have played for each candidate so far
SLIGHT = 0.003  # of the span of returns: a smaller hope is not worth checking
PROOF = 100  # episodes that show a leader to be reliable
_ROUNDING = 1e-9


@dataclass(eq=False)
class Candidate:
    table: QTable  # never updated
    model: Model | None
    episodes: int = 0
    steps: int = 0
    goals: int = 0
    mean: float = 0.0
    squares: float = 0.0  # of the returns' deviations from their mean

    @cached_property
    def controller(self) -> Controller:
        return self.table.greedy()

    @property
    def reaches_goals(self) -> bool:
        return 2 * self.goals > self.episodes

    def add(self, returns: list[float]) -> None:
        for value in returns:
            self.episodes += 1
            deviation = value - self.mean
            self.mean += deviation / self.episodes
            self.squares += deviation * (value - self.mean)


class Contest:
    """A check doubles the episodes of the leader or the most promising rival, whichever is less certain."""

    def __init__(self, interaction: Interaction) -> None:
        self.interaction = interaction
        self.leader: Candidate | None = None
        self.steps = 0
        self._rivals: list[Candidate] = []
        self._entered = 0
        self._worst = math.inf
        self._squares, self._freedom = 0.0, 0  # of all candidates so far

    def enter(self, table: QTable, model: Model | None) -> None:
        self._entered += 1
        self._rivals.append(Candidate(table, model))
        if len(self._rivals) > MOST_RIVALS:
            runner_up = max(self._rivals, key=self._assured)  # stays, in case the leader was only lucky
            self._rivals.remove(
                min((each for each in self._rivals if each is not runner_up), key=self._hoped)
            )

    def run(self, steps: int, *, final: bool = False) -> None:
        """Check for about `steps`, or until no rival can hope to beat the leader.

        A `final` contest also makes its leader play PROOF episodes, in case its first few were lucky.
        """
        end = self.steps + steps
        while self.steps < end and not self.interaction.exhausted and (candidate := self._next(final)):
            self._check(candidate, end - self.steps)
            everyone = [self.leader, *self._rivals] if self.leader else self._rivals
            checked = [each for each in reversed(everyone) if each.episodes]
            self.leader = max(checked, key=self._assured, default=None)
            self._rivals = [each for each in everyone if each is not self.leader]

    def upholds(self, earlier: Candidate) -> bool:
        """Whether an earlier leader is still as good as any, and does not fail at times."""
        steady = earlier.squares <= _ROUNDING * earlier.mean**2
        reliable = earlier.goals == 0 or (
            earlier.goals == earlier.episodes and (steady or earlier.goals >= PROOF)
        )
        return reliable and self.leader is not None and math.isclose(self.leader.mean, earlier.mean)

    def _next(self, final: bool) -> Candidate | None:
        rival, leader = max(reversed(self._rivals), key=self._hoped, default=None), self.leader
        if leader is None or (rival and not rival.episodes):
            return rival
        if leader.mean > self._worst and leader.episodes < DEFENCE * self._entered:
            return leader
        span, doubt = leader.mean - self._worst, self._error(leader)
        if rival and (
            rival.mean > leader.mean + _ROUNDING * span
            or self._hoped(rival) > leader.mean - CAUTION * doubt + SLIGHT * span
        ):
            return leader if doubt > self._error(rival) else rival
        return leader if final and span > 0 and leader.episodes < PROOF else None

    def _check(self, candidate: Candidate, steps: int) -> None:
        interaction, log = self.interaction, self.interaction.log
        first = log.n_episodes
        played = interaction.play(candidate.table, episodes=candidate.episodes + 1, steps=steps)
        returns = log.returns(first, interaction.env.discount).tolist()
        if interaction.left.steps == 0 and log.arrays.endings[log.n_episodes - 1] == CONTINUES:
            returns.pop()  # the budget may have cut it short
        squares, freedom = candidate.squares, max(candidate.episodes - 1, 0)
        candidate.add(returns)
        candidate.steps += played.steps
        candidate.goals += played.goals
        self.steps += played.steps
        self._squares += candidate.squares - squares
        self._freedom += max(candidate.episodes - 1, 0) - freedom
        self._worst = min([self._worst, *returns])

    def _assured(self, candidate: Candidate) -> float:
        if not candidate.episodes:
            return -math.inf
        failures = UNSEEN_FAILURES / (candidate.episodes + UNSEEN_FAILURES)
        return candidate.mean - failures * (candidate.mean - self._worst) - CAUTION * self._error(candidate)

    def _hoped(self, candidate: Candidate) -> float:
        return candidate.mean + HOPE * self._error(candidate) if candidate.episodes else math.inf

    def _error(self, candidate: Candidate) -> float:
        """The mean's standard error. All candidates' variance stands in for what few episodes cannot tell."""
        return math.sqrt(candidate.squares + self._squares / max(self._freedom, 1)) / candidate.episodes
