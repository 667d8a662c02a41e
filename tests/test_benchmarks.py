"""The asv suite's workloads, at small sizes. Each runs once here; `--benchmark-enable` times them."""

import inspect
import math
import pkgutil
from importlib import import_module

import numpy as np
import pytest

pytest.importorskip("asv_runner")
pytest.importorskip("gymnasium")

from asv_bench import benchmarks
from asv_bench.benchmarks import agents, analysis, files, ioalergia, models, quality, startup, sweeps
from asv_bench.benchmarks.workloads import EPS, TRUE_STATES
from fastqa import isomorphic, learn


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def timed(benchmark):
    """Gives an asv class's instance, and the result of one of its `time_` methods."""

    def run(kind, method, *parameters):
        benchmark.group = kind.__module__.rpartition(".")[2]
        workload = kind()
        workload.prepare(*parameters)
        if benchmark.enabled:
            workload.warm_up(*parameters)
        return workload, benchmark(getattr(workload, f"time_{method}"), *parameters)

    return run


def test_build_tree(timed):
    workload, tree = timed(ioalergia.SampleSize, "build_tree", 10**6)
    assert tree.nodes["count"][0] == len(workload.traces)
    assert workload.traces.n_steps == pytest.approx(10**6, rel=0.01)


def test_merge(timed):
    workload, model = timed(ioalergia.SampleSize, "merge", 10**6)
    assert model.edge_count.sum() == workload.traces.n_steps
    assert isomorphic(model, learn(workload.traces, eps=EPS))


def test_two_thousand_states_are_learned(timed):
    model = timed(ioalergia.StateCount, "learn", TRUE_STATES[-1])[1]
    assert 2000 <= model.n_states <= TRUE_STATES[-1]


def test_evidence(timed):
    assert timed(models.Evidence, "learn", 10**6)[1].n_states == 40


def test_log_loss(timed):
    assert 0 < timed(models.Use, "log_loss")[1] < math.log(10)


def test_lists(timed):
    workload, traces = timed(models.FromLists, "convert")
    assert next(iter(traces)) == workload.lists[0]


def test_environment_steps(timed):
    assert timed(agents.Steps, "random_steps")[1].n_steps == pytest.approx(agents.LOOP_STEPS, rel=0.01)


@pytest.mark.parametrize("rule", agents.RULES)
@pytest.mark.parametrize(("method", "other"), [("episode_loop", "replay"), ("replay", "episode_loop")])
def test_updates(timed, method, other, rule):
    workload, table = timed(agents.Updates, method, rule)
    assert table.values.any()
    assert np.array_equal(table.values, getattr(workload, f"time_{other}")(rule).values)


@pytest.mark.parametrize("agent", agents.Agents.params)
def test_run(timed, agent):
    assert timed(agents.Agents, "train", agent)[1].steps == agents.RUN_STEPS


def test_paper_schedule(timed):
    assert timed(agents.PaperSchedule, "train")[1].episodes >= 40_000


def test_gymnasium(timed):
    assert timed(agents.Gymnasium, "train")[1].steps == agents.GYMNASIUM_STEPS


def test_evaluate(timed):
    workload, score = timed(analysis.Evaluate, "evaluate", "office")
    assert -10.001 < score.value <= workload.env.optimum + 1e-6


@pytest.mark.parametrize("env", ["thin-maze", "4x3"])
def test_solve(timed, env):
    workload, bounds = timed(analysis.Solve, "solve", env)
    assert bounds.gap <= 0.01
    assert bounds.lower - 1e-3 <= workload.env.optimum <= bounds.upper + 1e-3


@pytest.mark.parametrize("suffix", files.Logs.params)
def test_read_log(timed, suffix):
    workload, traces = timed(files.Logs, "read", suffix)
    assert np.array_equal(traces.symbols, workload.traces.symbols)


@pytest.mark.parametrize("suffix", files.Models.params)
def test_read_model(timed, suffix):
    workload, model = timed(files.Models, "read", suffix)
    assert isomorphic(model, workload.model)


def test_read_cassandra(timed):
    workload, env = timed(files.Cassandra, "read")
    assert env.n_states >= workload.env.n_states


@pytest.mark.parametrize("suffix", files.Worlds.params)
def test_read_world(timed, suffix):
    assert timed(files.Worlds, "read", suffix)[1].n_states == files.ROOM_SIDE**2


def test_sweep(timed):
    tally = timed(sweeps.Overhead, "sweep")[1]
    assert (tally.ran, tally.failed) == (sweeps.SHORT_RUNS["seeds"], 0)


def test_help(timed):
    assert "Train an agent" in timed(startup.Warm, "command", "help")[1]


def test_the_tracked_loss_tells_the_learners_apart():
    workload = quality.ModelLoss()
    workload.setup("evidence")
    assert 0 < workload.track_excess_log_loss("evidence") < workload.track_excess_log_loss("ioalergia") / 2


def test_no_benchmark_is_abstract():
    """asv would pass over it in silence."""
    modules = [
        import_module(f"{benchmarks.__name__}.{m.name}") for m in pkgutil.iter_modules(benchmarks.__path__)
    ]
    members = [each for module in modules for each in inspect.getmembers(module, inspect.isabstract)]
    classes = [cls for name, cls in members if not name.startswith("_")]
    assert not [cls for cls in classes if any(name.startswith(("time_", "track_")) for name in dir(cls))]
