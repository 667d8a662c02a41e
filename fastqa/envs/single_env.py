"""Gymnasium environments on tables, and on grids that are too large for one."""

import hashlib
from copy import copy
from dataclasses import replace
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from fastqa.core.errors import check_choice
from fastqa.core.grid import Grid, GridWorld
from fastqa.core.pomdp import Pomdp
from fastqa.envs.budget import UNLIMITED
from fastqa.envs.table_walk import CountedSteps, Step, TableWalk


class TableEnv(CountedSteps, gymnasium.Env[Any, Any]):
    """Actions and observations index `actions` and `observations`. The cap, if any, truncates episodes.

    Where there are goals, the last step of an episode has `info["is_success"]`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, table: Pomdp, render_mode: str | None = None) -> None:
        self._table = table
        self.fastqa_name, self.fastqa_cap, self.discount = table.name, table.cap, table.discount
        self.actions, self.observations, self.has_goal = table.actions, table.observations, table.has_goal
        self.action_space = Discrete(table.n_actions)
        self.observation_space = Discrete(table.n_observations)
        self.render_mode = check_render_mode(render_mode)
        self._walk = TableWalk(table)
        self.steps = self._alarm = self._cutoff = 0
        self.total_reward = 0.0

    def __copy__(self) -> Self:
        """It shares the table, but walks on its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _walk=copy(self._walk))
        return twin

    @property
    def state(self) -> int | None:
        """The true one."""
        return self._walk.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
        self.steps, self.total_reward = 0, 0.0
        self._alarm = self._cutoff = self.fastqa_cap or UNLIMITED
        return self._walk.begin(self._np_random or self.np_random), {}

    def render(self) -> Any:
        """A grid's layout with the agent as `*`, or else the true state's name."""
        return None if self.render_mode is None or self.state is None else picture(self._table, self.state)

    def _check(self) -> None:
        """As in Gymnasium's own environments, a step after an episode's end is the caller's affair."""


class LargeGridEnv(TableEnv):
    """A grid world with too many once-only rewards for a table of all its states.

    It steps the table of the same grid with repeating rewards, and remembers which cells have paid.
    """

    def __init__(self, grid: Grid, render_mode: str | None = None) -> None:
        table = GridWorld(replace(grid, repeat_rewards=True))
        super().__init__(table, render_mode)
        self.grid = grid
        pays_once = grid.pays_once(table.cells)
        cells = map(tuple, table.cells[pays_once].tolist())
        self._paying_cell: dict[int | None, Any] = dict(
            zip(np.flatnonzero(pays_once).tolist(), cells, strict=True)
        )
        self._paid: set[tuple[int, int]] = set()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        self._paid = set()
        return super().reset(seed=seed)

    def step(self, action: int) -> Step:
        before, result = self.state, super().step(action)
        if self.state in self._paying_cell and self.state != before:
            if (cell := self._paying_cell[self.state]) in self._paid:
                return result[0], 0.0 - self.grid.step_penalty, *result[2:]
            self._paid.add(cell)
        return result

    def fingerprint(self) -> str:
        """A hash of everything that decides how the environment behaves."""
        text = f"{self._table.fingerprint()} {list(self._paying_cell)} {float(self.grid.step_penalty)}"
        return hashlib.sha256(text.encode()).hexdigest()


def check_render_mode(mode: str | None) -> str | None:
    return mode and check_choice("render mode", mode, TableEnv.metadata["render_modes"])


def picture(table: Pomdp, state: int) -> str:
    if not isinstance(table, GridWorld):
        return table.states[state] + "\n"
    rows = [list(row) for row in table.grid.layout]
    row, column = table.cells[state]
    rows[row][column] = "*"
    return "".join("".join(tiles) + "\n" for tiles in rows)
