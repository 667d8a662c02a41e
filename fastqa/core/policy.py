"""A policy as deployed: a memory, and an action for each memory code."""

from collections.abc import Callable, Hashable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastqa.core.arrays import NONE, Int32s, indices, vector
from fastqa.core.errors import InputError, unknown_name
from fastqa.core.hashing import HashTable, look_up, make_table
from fastqa.core.kernel import inline
from fastqa.core.labels import Labels, observation_bits
from fastqa.core.memory import BLANK, Memory, bound_advance, make_memory
from fastqa.core.pomdp import Pomdp

ANY_ACTION = -2  # in place of an action: draw one uniformly


class Controller(NamedTuple):
    memory: Memory
    choices: HashTable  # memory code -> action
    default: int  # the action at every other code


def make_controller(memory: Memory, codes: ArrayLike, actions: ArrayLike, default: int = 0) -> Controller:
    keys = vector("memory codes", codes, np.int64)
    chosen = indices("actions", actions, memory.n_actions, len(keys))
    return Controller(memory, make_table(keys, chosen), default)


def policy_bits(env: Pomdp) -> int:
    """The width of an observation in a policy for `env`, with one spare index for those never seen."""
    return observation_bits(env.n_actions, env.n_observations + 1)


@inline
def decide(controller: Controller, code: int) -> int:
    action = look_up(controller.choices, code)
    return controller.default if action == NONE else action


def outside_action(label: Hashable) -> Any:
    """An action's label as an outside environment takes it."""
    return np.array(label) if isinstance(label, tuple) else label


class Policy:
    """Call `reset` with an episode's first observation and `step` with each later one; both give an action.

    For a `Pomdp`, an observation is an index or a label, and an action is an index. A policy for an
    outside environment has a function to `label` its observations, and both are that environment's own.
    A policy that `sees_state` is given the true state instead.
    """

    def __init__(
        self,
        controller: Controller,
        actions: Labels,
        observations: Labels,
        *,
        sees_state: bool = False,
        label: Callable[[Any], Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        self.controller = controller
        self.actions = actions
        self.observations = observations
        self.sees_state = sees_state
        self.label = label
        self._index_of = {label: index for index, label in enumerate(observations)}
        self._rng = np.random.default_rng(seed) if controller.default == ANY_ACTION else None
        self._code, self._action = BLANK, NONE

    @classmethod
    def uniform(cls, env: Pomdp, seed: int = 0) -> "Policy":
        """The policy that draws every action uniformly."""
        controller = make_controller(make_memory(env.n_actions, policy_bits(env)), (), (), ANY_ACTION)
        return cls(controller, env.actions, env.observations, seed=seed)

    def reset(self, observation: Any) -> Any:
        self._code, self._action = BLANK, len(self.actions)
        return self.step(observation)

    def step(self, observation: Any) -> Any:
        if self._action == NONE:
            raise InputError("call reset() with the first observation before step()")
        index = self._index(observation)
        self._code = bound_advance()(self.controller.memory, self._code, self._action, index)
        self._action = self._choices.get(self._code, self.controller.default)
        if self._rng is not None and self._action == ANY_ACTION:
            self._action = int(self._rng.integers(len(self.actions)))
        return self._action if self.label is None else outside_action(self.actions[self._action])

    def observation_indices(self, env: Pomdp) -> Int32s:
        """This policy's index for each of `env`'s observations, once its actions are known to fit."""
        if len(self.actions) != env.n_actions or (self.label is None and self.actions != env.actions):
            raise InputError(
                f"the policy's actions {self.actions} are not those of {env.name}, {env.actions}"
            )
        unseen = len(self.observations)
        if self.label is not None:
            return np.array([self._index(index) for index in range(env.n_observations)], np.int32)
        if self._index_of.keys().isdisjoint(env.observations):
            raise InputError(f"the policy knows none of the observations of {env.name}")
        return np.array([self._index_of.get(label, unseen) for label in env.observations], np.int32)

    @cached_property
    def _choices(self) -> dict[int, int]:
        codes, actions = self.controller.choices.items()
        return dict(zip(codes.tolist(), actions.tolist(), strict=True))

    def _index(self, observation: Any) -> int:
        if self.label is not None:
            return self._index_of.get(self.label(observation), len(self.observations))
        if isinstance(observation, int | Integral) and 0 <= int(observation) < len(self.observations):
            return int(observation)
        if isinstance(observation, str) and observation in self._index_of:
            return self._index_of[observation]
        raise unknown_name("observation", observation, self.observations)
