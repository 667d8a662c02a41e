"""The first `train` compiles the kernels of `qa-plus` on two cores: half in a second process."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache

import numpy as np
from numba.core import event

from fastqa.agents.actors import random_actor
from fastqa.agents.baselines import QLearning
from fastqa.agents.interaction import Interaction
from fastqa.agents.log import Log
from fastqa.agents.q_table import QTable
from fastqa.agents.qa_plus.modelling import Modeller
from fastqa.agents.qa_plus.planning import plan
from fastqa.agents.updates import Rule, replay
from fastqa.core.memory import make_memory
from fastqa.core.threads import n_cores
from fastqa.core.traces import GOAL
from fastqa.envs.budget import Budget
from fastqa.envs.loading import load_table
from fastqa.evaluation.scoring import evaluate
from fastqa.models.model import Model


class _Starter(event.Listener):
    process: subprocess.Popen[bytes] | None = None

    def on_start(self, event: event.Event) -> None:
        if self.process is None:
            command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            with suppress(OSError):  # then training compiles the other half itself
                self.process = subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet)

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def precompile() -> None:
    """With a full cache, this only loads kernels that training is about to call."""
    if n_cores() < 2:
        return
    starter = _Starter()
    try:
        with event.install_listener("numba:compile", starter):
            compile_learning()
        if starter.process:
            starter.process.wait()
    finally:
        if starter.process:
            starter.process.kill()
            starter.process.wait()


def compile_learning() -> None:
    traces = _one_step().traces((0,), (0, 1), with_rewards=True)
    Modeller(evidence=True, spatial=True).learn(traces, compare=False)


def compile_playing() -> None:
    env = Interaction(office := load_table("office"), Budget(steps=1), seed=0)
    env.play(random_actor(env))
    env.log.returns(0, 1.0)
    replay(QTable(make_memory(office.n_actions, env.observation_bits)), Rule(), env.log)
    zero, one = np.zeros(1, np.int32), np.ones(1)
    loop = Model(
        "mdp", (0,), (0,), zero, zero, one, np.arange(2), zero, zero, zero, one, np.ones(1, np.int64)
    )
    plan(loop, _one_step(), 0.5)
    (agent := QLearning()).train(Interaction(office, Budget(steps=1), seed=0), seed=0)
    evaluate(office, agent.policy())


def _one_step() -> Log:
    """An episode whose only action and observation are 0."""
    (log := Log(bits=1)).reserve(episodes=1, steps=1)
    log.n_episodes, log.arrays.offsets[1], log.arrays.rewards[0], log.arrays.endings[0] = 1, 1, 1.0, GOAL
    return log


if __name__ == "__main__":
    compile_playing()
