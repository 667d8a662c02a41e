"""Each agent's settings: one dataclass is the Python keywords, the command's options and the saved record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from fastqa.core.errors import InputError, check_choice, check_integer, check_number, unknown_name

DEFAULT_AGENT = "qa-plus"


def _setting(default: Any, check: Callable[[str, Any], Any], description: str) -> Any:
    return field(default=default, metadata={"check": check, "help": description})


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def _or(word: object, check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: value if value == word else check(name, value)


_share = partial(check_number, low=0, high=1)
_positive_share = partial(check_number, low=0, high=1, above=True)
_count = partial(check_integer, low=1)
_length = partial(check_integer, low=1, high=10_000_000)


def _alpha(default: float) -> Any:
    return _setting(default, _positive_share, "The step size.")


def _epsilon(default: float) -> Any:
    return _setting(default, _share, "The chance of a random action (qa: at the start).")


def _trace_decay(default: float) -> Any:
    return _setting(default, _share, "λ of the λ-returns; 0 is one-step Q-learning.")


@dataclass(frozen=True)
class Settings:
    alpha: float = _alpha(0.1)
    gamma: float | None = _setting(
        None, _or(None, _share), "The agent's discount; by default the environment's, if that is below 1."
    )
    episode_length: int | None = _setting(
        None, _or(None, _length), "Cut training episodes here; by default at the cap or, without one, at 50."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            checked = setting.metadata["check"](setting.name, getattr(self, setting.name))
            object.__setattr__(self, setting.name, checked)

    def discount(self, of_environment: float, otherwise: float) -> float:
        if self.gamma is not None:
            return self.gamma
        return of_environment if of_environment < 1 else otherwise


@dataclass(frozen=True)
class BaselineSettings(Settings):
    epsilon: float = _epsilon(0.3)
    trace_decay: float = _trace_decay(0.0)


@dataclass(frozen=True)
class WindowSettings(BaselineSettings):
    trace_decay: float = _trace_decay(0.9)
    window: int = _setting(2, partial(check_integer, low=1, high=31), "The steps that are remembered.")


@dataclass(frozen=True)
class QaSettings(Settings):
    epsilon: float = _epsilon(0.9)
    final_epsilon: float = _setting(0.1, _share, "Where ε has fallen to by the freeze or the end.")
    linear_epsilon: bool = _setting(False, _switch, "Let ε fall linearly, not geometrically.")
    restart_epsilon: bool = _setting(False, _switch, "Start ε again at the freeze.")
    training_episodes: int = _setting(10_000, _count, "Episodes to train for, when no budget is given.")
    initial_traces: int = _setting(4_000, check_integer, "Random traces for the first model; 0 for none.")
    shortest_trace: int = _setting(10, _length, "The least length of an initial trace.")
    longest_trace: int = _setting(50, _length, "The greatest length of an initial trace.")
    update_interval: int = _setting(1_000, _count, "Episodes between relearnings.")
    freeze_after: int | None = _setting(
        None, _or(None, check_integer), "The episode at which relearning ends; none for never."
    )
    alergia_eps: float = _setting(0.005, partial(check_number, low=0, high=2, above=True), "IoAlergia's ε.")
    curiosity: float = _setting(0.0, partial(check_number, low=0), "The reward for leaving the model.")
    curiosity_decay: float = _setting(0.9, _share, "The factor on that reward at each relearning.")
    test_episodes: int = _setting(
        100, check_integer, "Stop early once this many greedy episodes all reach a goal; 0 for never."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("longest_trace", self.longest_trace, self.shortest_trace)


@dataclass(frozen=True)
class QaPlusSettings(Settings):
    alpha: float = _alpha(0.15)
    epsilon: float = _epsilon(0.33)
    trace_decay: float = _trace_decay(0.9)
    initial_traces: int = _setting(10, _count, "Random traces for the first model.")
    growth: float = _setting(
        0.25, partial(check_number, low=0.01), "Relearn when the data have grown by this."
    )
    replays: int = _setting(2, check_integer, "Passes over all episodes after each relearning.")
    check_share: float = _setting(
        0.1, partial(check_number, low=0, high=0.9), "The steps for self-checks; 0 returns the last policy."
    )
    evidence: bool = _setting(True, _switch, "Use the evidence learner, not IoAlergia.")
    spatial: bool = _setting(True, _switch, "Also try a model that expects steps to lead nearby.")
    reward_evidence: bool = _setting(True, _switch, "Let rewards and endings keep model states apart.")
    last_action: bool = _setting(True, _switch, "Add the last action to the extended state.")
    recover: bool = _setting(True, _switch, "After an undefined step, resume at the busiest fitting state.")
    steadying: bool = _setting(True, _switch, "Also check policies from a replay in small steps.")
    planning: bool = _setting(True, _switch, "Also check the policy that is best in the model.")
    short_episodes: bool = _setting(
        True, _switch, "Cut most exploring episodes soon after a success was due."
    )


AGENT_SETTINGS: dict[str, type[Settings]] = {
    "qa-plus": QaPlusSettings,
    "qa": QaSettings,
    "q": BaselineSettings,
    "window": WindowSettings,
    "oracle": BaselineSettings,
}


def setting_names(agent: str) -> list[str]:
    return [setting.name for setting in fields(AGENT_SETTINGS[check_choice("agent", agent, AGENT_SETTINGS)])]


def make_settings(agent: str, given: Mapping[str, Any]) -> Settings:
    known = setting_names(agent)
    for name in given:
        if name not in known:
            if owners := [other for other in AGENT_SETTINGS if name in setting_names(other)]:
                raise InputError(f"{name} is a setting of {' and '.join(owners)}, not of {agent}")
            raise unknown_name("setting", name, known)
    return AGENT_SETTINGS[agent](**given)
