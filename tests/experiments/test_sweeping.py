import json

import pytest

from fastqa import load_env, sweep, train
from fastqa.experiments.sweeps import batches
from fastqa.stats import load_results
from tests.experiments.sweep_helpers import MIXED, stored

SMALL = {"envs": ["office"], "agents": ["q"], "seeds": 4, "steps": 500}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return sweep(MIXED, tmp_path_factory.mktemp("reference"), workers=1).folder


def test_each_row_is_what_train_gives(reference):
    runs, curves = stored(reference)
    assert len(runs) == len({row["id"] for row in runs}) == 4 * 4 * 3
    for row in runs:
        run = train(row["env"], row["agent"], seed=row["seed"], **json.loads(row["settings"]))
        assert row.items() >= (run.summary() | vars(run.settings) | {"budget_steps": 2_000}).items()
        points = [point for point in curves if point["id"] == row["id"]]
        assert points == [{"id": row["id"], **point._asdict()} for point in run.curve]
    assert {row["env_length"] for row in runs} == {None, 2, 4}
    assert all(row["fastqa_version"] and row["numba_version"] and row["error"] is None for row in runs)


@pytest.mark.parametrize("options", [{"workers": 2}, {"workers": 2, "processes": True}])
def test_any_workers_give_the_same_results(reference, tmp_path, options):
    sweep(MIXED, tmp_path, **options)
    assert stored(tmp_path) == stored(reference)


def test_batches_that_run_out_of_time_hand_back_the_rest(reference, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SECONDS", 0)
    assert sweep(MIXED, tmp_path).ran == 48
    assert stored(tmp_path) == stored(reference)


def test_a_widened_sweep_runs_only_what_is_new(reference, tmp_path):
    assert sweep(MIXED | {"seeds": 2, "grid": {"window": [2]}}, tmp_path).ran == 24
    widened = sweep(MIXED, tmp_path)
    assert (widened.total, widened.resumed, widened.ran) == (48, 24, 24)
    assert sweep(MIXED, tmp_path).ran == 0
    assert stored(tmp_path) == stored(reference)
    assert sorted(path.name for path in tmp_path.glob("*.*") if path.name != ".lock") == [
        "curves.parquet",
        "runs.parquet",
    ]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames_read_the_files_as_they_are(reference, library):
    read = pytest.importorskip(library).read_parquet
    runs = read(reference / "runs.parquet")
    assert sorted(runs["value"]) == sorted(row["value"] for row in stored(reference)[0])
    assert {"env", "agent", "seed"} < set(runs.columns)
    assert set(read(reference / "curves.parquet")["id"]) == set(runs["id"])


def test_equal_runs_are_done_once(tmp_path):
    twins = ["q", {"agent": "q", "name": "twin", "alpha": 0.1}]
    tally = sweep(SMALL | {"agents": twins, "seeds": [5, 5, 6], "alpha": [0.1, 0.1]}, tmp_path)
    assert (tally.total, tally.ran, tally.shared) == (2, 2, 2)


def test_environments_of_one_name_stay_apart(tmp_path):
    envs = [load_env("office", cap=cap) for cap in (20, 30)]
    for env in envs:
        env.name = "mine"
    sweep(SMALL | {"envs": envs}, tmp_path)
    assert [(len(group.rows), *group.settings) for group in load_results(tmp_path).groups] == [
        (4, "env_hash")
    ] * 2


def test_a_failed_run_is_recorded_and_tried_again(tmp_path, monkeypatch, cli):
    def failing(env, plan, seed, **options):
        if seed == 2:
            raise MemoryError("too\nlarge")
        return run_plan(env, plan, seed, **options)

    run_plan = batches.run_plan
    spec, out = tmp_path / "spec.toml", tmp_path / "out"
    spec.write_text('envs = "office"\nagents = "q"\nseeds = 4\nsteps = 500')
    with monkeypatch.context() as patch:
        patch.setattr(batches, "run_plan", failing)
        for _ in range(2):
            assert "1 of the runs failed" in cli("sweep", spec, "--out", out).error
    runs, _ = stored(out)
    assert sorted((row["seed"], row["error"], row["value"] is None) for row in runs) == [
        (0, None, False),
        (1, None, False),
        (2, "MemoryError: too large", True),
        (3, None, False),
    ]
    (summary,) = json.loads(cli("report", out, "--json", "--no-figures").out)
    assert (summary["runs"], summary["failed"]) == (4, 1)

    finished = cli("sweep", spec, "--out", out)
    assert finished.status == 0
    assert "1 new, 3 already there" in finished.out
    assert stored(out) == stored(sweep(SMALL, tmp_path / "clean").folder)


def test_the_command_refuses_in_one_line(tmp_path, cli):
    spec = tmp_path / "spec.toml"
    assert "No such file" in cli("sweep", spec, "--out", tmp_path).error
    spec.write_text('envs = ["office"]\n[grid]\nalpah = [0.1]')
    assert "did you mean 'alpha'" in cli("sweep", spec, "--out", tmp_path).error
    spec.write_text('envs = ["office"]')
    assert "a file, not a folder" in cli("sweep", spec, "--out", spec).error
    assert "workers must be" in cli("sweep", spec, "--out", tmp_path, "--workers", 0).error
    assert "one place" in cli("sweep", spec, "--out", tmp_path, "--workers", 1, "--scheduler", "x").error
