"""One seeded run, from an environment to a `Run`."""

import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from copy import deepcopy
from os import PathLike
from typing import Any, NamedTuple

from fastqa.agents.compiled import CompiledAgent
from fastqa.agents.interaction import Interaction
from fastqa.agents.registry import DEFAULT_AGENT, AgentType, find_agent
from fastqa.agents.settings import Settings
from fastqa.core.errors import InputError, check_integer
from fastqa.core.files import FilePath
from fastqa.core.pomdp import Pomdp
from fastqa.envs.attributes import name_of
from fastqa.envs.budget import UNLIMITED, Budget, BudgetSpent, Meter
from fastqa.envs.loading import load_env
from fastqa.evaluation.sampled import MAX_EPISODES
from fastqa.experiments.curve import CurveRecorder, model_of
from fastqa.experiments.run import Run

DEFAULT_STEPS = 100_000
DEFAULT_CURVE_POINTS = 20

Label = Callable[[Any], Hashable]


class Plan(NamedTuple):
    """All that decides a run but its environment and seed, checked and with the defaults filled in."""

    kind: AgentType
    settings: Settings
    steps: int | None
    episodes: int | None
    curve_points: int
    score_episodes: int | None = None

    @property
    def agent(self) -> str:
        return self.kind.name

    @property
    def budget(self) -> Budget:
        return Budget(self.steps or UNLIMITED, self.episodes or UNLIMITED)


def train(
    env: Pomdp | FilePath | Any,
    agent: str | type | AgentType = DEFAULT_AGENT,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    curve_points: int = DEFAULT_CURVE_POINTS,
    score_episodes: int | None = None,
    label: Label | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Run:
    """Train an agent, and score its policy as it learns.

    Parameters:
        env: A `Pomdp`, a Gymnasium environment, or a name or path for `load_env`.
        agent: A built-in name, a class of your own, or `module:Name` for one.
        steps: The budget for all interaction. By default 100,000; `qa` then follows its own schedule.
        episodes: The budget in episodes, in place of `steps`.
        seed: The source of all the run's randomness.
        curve_points: How often the policy is scored, the end included.
        score_episodes: Where scores must be sampled, the episodes for the final one; each earlier point gets
            a tenth as many. By default they follow what the training costs.
        label: For a built-in agent on Gymnasium, a function that gives each observation a name.
        progress: Is called with the share that is done.
        settings: The keywords of the agent's constructor.
    """
    kind = find_agent(agent)
    if label is not None and "label" in kind.defaults:
        settings["label"], label = label, None
    if isinstance(env, str | PathLike):
        env = load_env(env)
    plan = make_plan(env, kind, steps, episodes, curve_points, settings, score_episodes)
    prepare_kernels(plan)
    return run_plan(env, plan, seed, label, progress)


def make_plan(
    env: Any,
    agent: str | type | AgentType,
    steps: int | None,
    episodes: int | None,
    curve_points: int,
    given: Mapping[str, Any],
    score_episodes: int | None = None,
) -> Plan:
    """Check a request before any work is done. A user's agent is not constructed."""
    if not isinstance(env, Pomdp) and not hasattr(env, "action_space"):
        raise InputError(f"cannot train on a {type(env).__name__}: give a Pomdp, a name or a Gymnasium env")
    if hasattr(env, "num_envs"):
        raise InputError("cannot train on a vector environment: give a single one")
    if steps is not None and episodes is not None:
        raise InputError("give a budget of steps or of episodes, not both")
    kind = find_agent(agent)
    settings = kind.settings({**kind.cls.defaults_on(env), **given} if kind.is_compiled else given)
    compiled = kind.cls(**settings) if kind.is_compiled else None
    if steps is None and episodes is None and not (compiled and compiled.own_schedule()):
        steps = DEFAULT_STEPS
    plan = Plan(
        kind,
        settings,
        None if steps is None else check_integer("steps", steps, 1),
        None if episodes is None else check_integer("episodes", episodes, 1),
        check_integer("curve_points", curve_points, 1, 100_000),
        None if score_episodes is None else check_integer("score_episodes", score_episodes, 1, MAX_EPISODES),
    )
    if compiled:
        compiled.check(env, plan.budget)
    return plan


def prepare_kernels(plan: Plan) -> None:
    """Before a lone run, which has the other cores to itself."""
    if plan.agent == "qa-plus":
        from fastqa.experiments.precompiling import precompile

        precompile()


def run_plan(
    env: Any,
    plan: Plan,
    seed: int,
    label: Label | None = None,
    progress: Callable[[float], object] | None = None,
) -> Run:
    started, seed = time.perf_counter(), check_integer("seed", seed)
    agent = plan.kind.cls(**{name: _own_copy(value) for name, value in plan.settings.items()})
    planned = agent.own_schedule() if plan.budget == Budget() else plan.budget
    counted = _counted(env, agent, plan.budget, seed, label)
    recorder = CurveRecorder(
        env, agent, counted, planned, plan.curve_points, plan.score_episodes, seed, progress
    )
    with counted.watched(recorder.watch, recorder.report), suppress(BudgetSpent):
        agent.train(counted, seed)
    policy = agent.policy()
    score = recorder.finish(policy)
    return Run(
        env=env if isinstance(env, Pomdp) else None,
        env_name=name_of(env),
        agent=plan.agent,
        source_hash=plan.kind.source_hash,
        settings=plan.settings,
        seed=seed,
        budget={name: limit for name, limit in plan.budget._asdict().items() if limit != UNLIMITED},
        policy=policy,
        model=model_of(agent),
        curve=recorder.points,
        exact=score.exact,
        seconds=time.perf_counter() - started,
    )


def _own_copy(setting: Any) -> Any:
    """An agent that changes a list among its settings must not change it for later runs."""
    return deepcopy(setting) if isinstance(setting, list | dict | set) else setting


def _counted(env: Any, agent: Any, budget: Budget, seed: int, label: Label | None) -> Meter:
    """The environment as this agent sees it."""
    if label is not None and isinstance(env, Pomdp):
        raise InputError("label is for Gymnasium environments; a Pomdp has labels of its own")
    if isinstance(agent, CompiledAgent):
        return Interaction(
            env, budget, seed, episode_length=agent.episode_length, label=label, sees_state=agent.sees_state
        )
    if label is not None:
        raise InputError("label is for the built-in agents; yours is given the observations themselves")
    from fastqa.experiments.counting import CountingEnv  # these import Gymnasium
    from fastqa.experiments.counting_tables import CountingTableEnv

    return (CountingTableEnv if isinstance(env, Pomdp) else CountingEnv)(env, budget, seed)
