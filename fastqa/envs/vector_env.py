"""Many copies of a `Pomdp` as one Gymnasium `VectorEnv`, stepped by one kernel."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from fastqa.core.arrays import NONE, Floats, Int64s, vector
from fastqa.core.errors import InputError, check_choice, check_integer
from fastqa.core.files import FilePath
from fastqa.core.kernel import bind, inline, kernel
from fastqa.core.pomdp import Pomdp, Tables, draw_outcome, start_row
from fastqa.core.random import Rng, uniform
from fastqa.core.traces import CONTINUES, GOAL
from fastqa.envs.budget import UNLIMITED
from fastqa.envs.single_env import TableEnv, check_render_mode, picture
from fastqa.envs.table_env import as_table

Flags = NDArray[np.bool_]

MAX_COPIES = 10_000_000

_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED)
_NEXT_STEP, _SAME_STEP, _DISABLED = range(3)
_TERMINATED, _TRUNCATED, _ENDED, _SUCCEEDED = range(4)  # the rows of a step's flags


class _Copies(NamedTuple):
    """An entry for each copy."""

    state: Int64s
    steps_left: Int64s  # 0 once the episode is over
    shown: Int64s  # the latest observation
    rng: Rng


class PomdpVectorEnv(VectorEnv[Any, Any, Any]):
    """Copies of a `Pomdp` that behave as Gymnasium's `SyncVectorEnv` of `PomdpEnv`s does, compiled.

    Each copy has its own random numbers, which depend on its seed alone. Every step returns new arrays.

    Parameters:
        env: A `Pomdp`, or a name or path for `load_env`.
        num_envs: How many copies there are.
        autoreset_mode: Gymnasium's `AutoresetMode`, or its value: `NextStep`, `SameStep` or `Disabled`.
        max_episode_steps: Truncate episodes after this many steps, if that is before the cap.
        render_mode: `"ansi"` draws a grid, or names the true state, for each copy.
        options: The options of `load_env`.
    """

    def __init__(
        self,
        env: Pomdp | FilePath,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = check_integer("num_envs", num_envs, 1, MAX_COPIES)
        self.pomdp = as_table(env, options)
        self.discount = self.pomdp.discount
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in _MODES]
            autoreset_mode = AutoresetMode(check_choice("autoreset mode", autoreset_mode, names))
        self.autoreset_mode = autoreset_mode
        self.metadata = TableEnv.metadata | {"autoreset_mode": autoreset_mode}
        self.render_mode = check_render_mode(render_mode)
        self.single_action_space = Discrete(self.pomdp.n_actions)
        self.single_observation_space = Discrete(self.pomdp.n_observations)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._mode, self._cap = _MODES.index(autoreset_mode), self.pomdp.cap or UNLIMITED
        if max_episode_steps is not None:
            self._cap = min(self._cap, check_integer("max_episode_steps", max_episode_steps, 1))
        state, steps_left, shown = np.zeros((3, self.num_envs), np.int64)
        self._copies = _Copies(state, steps_left, shown, np.zeros(self.num_envs, np.uint64))
        self._is_reset = False
        self._bound_step: Any = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Int64s, dict[str, Any]]:
        """Start an episode in every copy.

        Parameters:
            seed: A number, from which the copies' seeds count up, or a seed or None for each copy.
            options: `{"reset_mask": mask}` resets only the copies that a boolean array marks.
        """
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be an array of {self.num_envs:,} booleans")
        if not (self._is_reset or mask.all()):
            raise ResetNeeded("the first reset() must reset every copy")
        seeds = self._seeds(seed)
        if not self._is_reset:
            seeds = np.where(seeds == NONE, self.np_random.integers(2**62, size=self.num_envs), seeds)
        _reset(self.pomdp.tables, self._copies, self._cap, mask.copy(), seeds)
        self._is_reset = True
        return self._copies.shown.copy(), {}

    def step(self, actions: ArrayLike) -> tuple[Int64s, Floats, Flags, Flags, dict[str, Any]]:
        """Step every copy. If an action is refused, none has moved.

        Parameters:
            actions: An index for each copy.
        """
        n_copies, chosen = self.num_envs, np.asarray(actions)
        if chosen.dtype.kind not in "iu" or chosen.shape != (n_copies,):
            chosen = vector("actions", chosen, np.int64, n_copies)
        if not self._is_reset:
            raise ResetNeeded("call reset() before step()")
        chosen = np.ascontiguousarray(chosen, np.int64)
        seen, rewards, flags = np.empty(n_copies, np.int64), np.empty(n_copies), np.empty((4, n_copies), bool)
        arguments = (self.pomdp.tables, self._copies, self._cap, self._mode, chosen, seen, rewards, flags)
        if self._bound_step is None:
            self._bound_step = bind(_step, *arguments[:4], seen, *arguments[5:])
        refused, any_ended = self._bound_step(*arguments)
        if refused != NONE:
            raise self._refusal(refused, chosen)
        info: dict[str, Any] = {}
        if any_ended and self.pomdp.has_goal:
            info = {"is_success": flags[_SUCCEEDED], "_is_success": flags[_ENDED]}
        if any_ended and self._mode == _SAME_STEP:
            ended, final = flags[_ENDED], np.empty(n_copies, object)
            final[ended], seen = seen[ended], self._copies.shown.copy()
            info = {
                "final_obs": final,
                "_final_obs": ended.copy(),
                "final_info": info,
                "_final_info": ended.copy(),
            }
        return seen, rewards, flags[_TERMINATED], flags[_TRUNCATED], info

    def render(self) -> Any:
        if self.render_mode is None or not self._is_reset:
            return None
        return tuple(picture(self.pomdp, state) for state in self._copies.state.tolist())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound_step": None}

    def _seeds(self, seed: Any) -> Int64s:
        """Each copy's seed, or NONE where it keeps its random numbers."""
        if seed is None:
            return np.full(self.num_envs, NONE)
        if isinstance(seed, Integral):
            super().reset(seed=(first := check_integer("seed", seed)))
            return first + np.arange(self.num_envs)
        if np.ndim(seed) != 1 or len(seed) != self.num_envs:
            raise InputError(f"seed must be a whole number, or a list of {self.num_envs:,} of them")
        return np.array([NONE if each is None else check_integer("seed", each) for each in seed], np.int64)

    def _refusal(self, copy: int, actions: Int64s) -> Exception:
        if self._copies.steps_left[copy] == 0:
            return ResetNeeded(
                f"the episode of copy {copy} is over: reset it with options={{'reset_mask': mask}}"
            )
        last = self.pomdp.n_actions - 1
        return InputError(
            f"an action is a whole number from 0 to {last}, but copy {copy} has {actions[copy]}"
        )


@inline
def _start(tables: Tables, copies: _Copies, copy: int, cap: int) -> None:
    outcome = draw_outcome(tables, start_row(tables), copies.rng[copy:])
    copies.state[copy], copies.shown[copy] = tables.next_state[outcome], tables.observation[outcome]
    copies.steps_left[copy] = cap


@kernel
def _reset(tables: Tables, copies: _Copies, cap: int, mask: Flags, seeds: Int64s) -> None:
    for copy in range(len(mask)):
        if mask[copy]:
            if seeds[copy] != NONE:  # one draw scatters neighbouring seeds
                copies.rng[copy] = seeds[copy]
                copies.rng[copy] = uniform(copies.rng[copy:]) * 2.0**53
            _start(tables, copies, copy, cap)


@kernel
def _step(
    tables: Tables,
    copies: _Copies,
    cap: int,
    mode: int,
    actions: Int64s,
    seen: Int64s,
    rewards: Floats,
    flags: Flags,
) -> tuple[int, bool]:
    """The first copy that cannot be stepped, or NONE, and whether any episode ended.

    `seen` gets what the step showed, even where a new episode has begun since.
    """
    for copy in range(len(actions)):
        is_over = copies.steps_left[copy] == 0
        if mode == _DISABLED if is_over else np.uint64(actions[copy]) >= np.uint64(tables.n_actions):
            return copy, False
    any_ended = False
    for copy in range(len(actions)):
        # After an end, the start's row is drawn: it pays nothing, and never ends an episode.
        left = copies.steps_left[copy]
        row = copies.state[copy] * tables.n_actions + actions[copy] if left else start_row(tables)
        left = left - 1 if left else cap
        outcome = draw_outcome(tables, row, copies.rng[copy:])
        terminated = tables.ending[outcome] != CONTINUES
        ended = terminated | (left == 0)
        copies.state[copy], copies.steps_left[copy] = tables.next_state[outcome], 0 if ended else left
        seen[copy] = copies.shown[copy] = tables.observation[outcome]
        rewards[copy] = tables.reward[outcome]
        flags[_TERMINATED, copy], flags[_TRUNCATED, copy] = terminated, ended != terminated
        flags[_ENDED, copy], flags[_SUCCEEDED, copy] = ended, tables.ending[outcome] == GOAL
        any_ended |= ended
        if mode == _SAME_STEP and ended:
            _start(tables, copies, copy, cap)
    return NONE, any_ended
