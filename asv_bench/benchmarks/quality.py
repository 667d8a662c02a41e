"""How well the agent and the learners learn. The seeds are fixed, so only a change of code moves these."""

import statistics

import numpy as np

from fastqa.envs.loading import load_env
from fastqa.evaluation.beliefs import belief_mdp
from fastqa.experiments.reports.results import load_results
from fastqa.experiments.reports.solving import steps_to_solve
from fastqa.experiments.reports.statistics import iqm
from fastqa.experiments.sweeping import sweep
from fastqa.learners.learning import learn

from .harness import Benchmark, unit
from .workloads import WORLDS, random_traces, without_rewards

SEEDS, BUDGET, CURVE_POINTS = 60, 60_000, 60
MDPS, TRAINING_STEPS, TEST_STEPS = 5, 30_000, 60_000


class Solving(Benchmark):
    params, param_names = WORLDS, ("env",)

    def prepare(self, env: str) -> None:
        spec = {"envs": [env], "agents": ["qa-plus"], "seeds": SEEDS, "steps": BUDGET}
        tally = sweep(spec | {"curve_points": CURVE_POINTS}, self.folder / env, workers=1)
        if tally.failed:
            raise RuntimeError(tally.first_error)
        self.results = load_results(tally.folder)

    @unit("steps")
    def track_steps_to_solve(self, _: str) -> float:
        """The interquartile mean, to within 5% of the optimum. A failure counts as twice the budget."""
        return float(iqm(np.minimum(steps_to_solve(self.results), 2 * BUDGET)))


class ModelLoss(Benchmark):
    params, param_names = ["evidence", "ioalergia", "latent"], ("method",)

    def prepare(self, _: str) -> None:
        self.envs = [f"random-mdp:seed={seed}" for seed in range(MDPS)]

    @unit("nats a step")
    def track_excess_log_loss(self, method: str) -> float:
        """Over the true model's, on fresh traces: the mean of five random MDPs with 40 states."""
        excess = []
        for env in self.envs:
            model = learn(without_rewards(random_traces(env, TRAINING_STEPS)), method)
            fresh = random_traces(env, TEST_STEPS, seed=1)
            excess.append(model.log_loss(fresh, "smooth") - belief_mdp(load_env(env)).log_loss(fresh))
        return statistics.mean(excess)
