"""Files that earlier format versions wrote. Never write them again: add a folder for a new version."""

import json
from pathlib import Path

import pytest

import fastqa


@pytest.fixture(params=["v1"])
def folder(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_a_run_opens_and_scores_the_same(folder, expected):
    run = fastqa.load_run(folder / "run")
    assert list(fastqa.evaluate(run.env, run.policy)) == pytest.approx(expected["score"])
    assert run.episodes == expected["episodes"]


@pytest.mark.parametrize("name", ["run/model.npz", "model.dot"])
def test_a_model_opens(folder, expected, name):
    model = fastqa.load_model(folder / name)
    assert model.n_states == expected["states"]
    assert sorted(model.edge_probability) == pytest.approx(expected["probabilities"])


def test_traces_open(folder, expected):
    traces = fastqa.read_traces(folder / "traces.parquet")
    assert json.loads(json.dumps(list(traces))) == expected["traces"]
    assert traces.rewards.tolist() == expected["rewards"]


def test_a_sweep_opens(folder, expected):
    results = fastqa.load_results(folder / "sweep")
    assert results.runs["value"].to_pylist() == expected["sweep_values"]
    assert len(results.curves) == 4
