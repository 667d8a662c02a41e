import math
import random
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastqa import InputError, sweep, train
from fastqa.experiments.reports.comparison import mean_curve
from fastqa.stats import compare, iqm, iqm_interval, load_results, median_steps, steps_to_solve, success_rate


def naive_iqm(values):
    cut = len(values) // 4
    return statistics.fmean(sorted(values)[cut : len(values) - cut])


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_iqm_is_the_mean_of_the_middle_half(values):
    assert iqm(values) == pytest.approx(naive_iqm(values), abs=1e-6)


def test_the_interval_is_the_percentile_bootstrap():
    rng = random.Random(0)
    values = [rng.expovariate(1) for _ in range(40)]
    resampled = sorted(naive_iqm(rng.choices(values, k=40)) for _ in range(8000))
    estimate = iqm_interval(values)
    assert estimate == pytest.approx((naive_iqm(values), resampled[200], resampled[-200]), rel=0.04)
    assert iqm_interval(values[::-1]) == estimate


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    samples = np.random.default_rng(0).normal(size=(300, 30))
    _, low, high = iqm_interval(samples, confidence=0.9)
    assert 0.83 < np.mean((low < 0) & (high > 0)) < 0.95
    assert iqm_interval(samples[200], confidence=0.9)[1:] == pytest.approx((low[200], high[200]))


def test_degenerate_samples():
    assert iqm_interval([3, 3, 3]) == (3, 3, 3)
    assert iqm_interval([3]) == pytest.approx((3, math.nan, math.nan), nan_ok=True)
    for values in ([], [1, math.nan]):
        with pytest.raises(InputError):
            iqm(values)


def test_success_has_an_exact_interval():
    assert success_rate([True] * 10) == pytest.approx((1, 0.025**0.1, 1))


def test_runs_that_never_solve_are_counted():
    assert median_steps([10, 30, 20, math.inf, math.inf]) == 30
    assert median_steps([10, 20, math.inf, math.inf]) == 20
    assert median_steps([10, math.inf, math.inf]) == math.inf


@pytest.mark.parametrize("env", ["office", "office:cap=90"])  # the second has a goal, but no known optimum
def test_the_comparison_agrees_with_the_runs(tmp_path, env):
    def solves(point):
        return point.value >= 0.95 * 9 - 1e-9 if env == "office" else point.goal_probability >= 0.99

    sweep({"envs": env, "agents": "window", "seeds": 11, "steps": 4_000}, tmp_path)
    results, runs = load_results(tmp_path), [train(env, "window", steps=4_000, seed=s) for s in range(11)]
    firsts = [next((point.steps for point in run.curve if solves(point)), math.inf) for run in runs]
    assert steps_to_solve(results).tolist() == firsts
    assert min(firsts) < max(firsts) == math.inf
    (summary,) = compare(results)
    assert summary.value.value == pytest.approx(naive_iqm([run.score.value for run in runs]))
    assert summary.success.value == sum(solves(run.curve[-1]) for run in runs) / 11
    assert summary.steps_to_solve == statistics.median(firsts)


def test_a_mean_curve_keeps_runs_that_stopped_early(tmp_path):
    settings = {"steps": 150_000, "update_interval": 200, "curve_points": 10}
    sweep({"envs": "office", "agents": "qa", "seeds": 6, **settings}, tmp_path)
    results, runs = load_results(tmp_path), [train("office", "qa", seed=s, **settings) for s in range(6)]
    marks, estimate = mean_curve(results, results.groups[0])
    assert min(run.steps for run in runs) < marks[-1] == max(run.steps for run in runs)
    for mark, value in zip(marks, estimate.value, strict=True):
        latest = [[point.value for point in run.curve if point.steps <= mark][-1] for run in runs]
        assert value == pytest.approx(naive_iqm(latest))
