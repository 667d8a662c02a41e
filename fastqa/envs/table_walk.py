"""Single steps on a table in plain Python, which is quicker than a call to a kernel."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from fastqa.core.errors import InputError
from fastqa.core.pomdp import Pomdp
from fastqa.core.traces import GOAL

Outcome = tuple[int, int, float, int]  # next state, observation, reward, ending
Row = tuple[list[float] | None, list[Outcome]]  # with cumulative probabilities, unless it is certain
Step = tuple[int, float, bool, bool, dict[str, Any]]

_DRAWS = 256  # random numbers are drawn this many at a time


class TableWalk:
    """The true state, with the table's rows and the next random numbers as Python lists."""

    def __init__(self, table: Pomdp) -> None:
        self.table, self.has_goal = table, table.has_goal
        self.state: int | None = None
        self.rows: dict[int | None, dict[int, Row]] = {}  # those met so far, by state and action
        self.draws: list[float] = []  # in reverse
        self._rng: Any = None
        self._start = self._row(table.n_states * table.n_actions)

    def begin(self, rng: np.random.Generator) -> int:
        """Start an episode, and give its first observation."""
        if rng is not self._rng:
            self._rng, self.draws = rng, []
        cumulative, outcomes = self._start
        index = bisect_right(cumulative, (self.draws or self.draw()).pop()) if cumulative else 0
        self.state, observation, _, _ = outcomes[index]
        return observation

    def draw(self) -> list[float]:
        self.draws = self._rng.random(_DRAWS)[::-1].tolist()
        return self.draws

    def meet(self, action: Any) -> Row:
        """Check a step that has not been taken before, and keep its row."""
        if self.state is None:
            raise ResetNeeded("call reset() before step()")
        n_actions = self.table.n_actions
        is_array = getattr(action, "shape", None) in ((), (1,))  # or a tensor
        index = action.item() if is_array else action
        if not isinstance(index, int | float) or index not in range(n_actions):
            raise InputError(f"an action is a whole number from 0 to {n_actions - 1}, not {action!r}")
        rows, index = self.rows.setdefault(self.state, {}), int(index)
        if index not in rows:
            rows[index] = self._row(self.state * n_actions + index)
        return rows[index]

    def _row(self, row: int) -> Row:
        tables = self.table.tables
        entries = slice(*tables.row_start[row : row + 2])
        columns = (tables.next_state, tables.observation, tables.reward, tables.ending)
        outcomes = list(zip(*(column[entries].tolist() for column in columns), strict=True))
        return tables.cumulative[entries].tolist() if len(outcomes) > 1 else None, outcomes


class CountedSteps:
    """Gymnasium's `step` on a walk. It counts too, because a wrapper's call would cost half as much again."""

    _walk: TableWalk
    steps: int
    total_reward: float
    _cutoff: int  # the count of steps at which this episode is over
    _alarm: int  # and that from which `_check` is called before a step
    _check: Callable[[], None]

    def step(self, action: Any) -> Step:
        if (steps := self.steps + 1) > self._alarm:
            self._check()
        walk = self._walk
        try:
            cumulative, outcomes = walk.rows[walk.state][action]
        except (KeyError, TypeError):
            cumulative, outcomes = walk.meet(action)
        index = bisect_right(cumulative, (walk.draws or walk.draw()).pop()) if cumulative else 0
        walk.state, observation, reward, ending = outcomes[index]
        self.steps = steps
        self.total_reward += reward
        if not ending and steps < self._cutoff:
            return observation, reward, False, False, {}
        self._alarm = self._cutoff = steps
        info = {"is_success": ending == GOAL} if walk.has_goal else {}
        return observation, reward, bool(ending), not ending, info
