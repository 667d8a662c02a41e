import json
from importlib import import_module

import pytest

from fastqa.envs.loading import catalogue
from fastqa.envs.suites import load_suite
from fastqa.experiments.suite.entries import FIRST_SEED
from fastqa.experiments.suite.references import read_reference
from fastqa.stats import load_results
from plots import references, studio, tune_window
from plots.__main__ import SCRIPTS


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


TABLES = ("authors", "catalogue", "reliability")


@pytest.mark.parametrize("script", [name for name in SCRIPTS if name not in TABLES])
def test_each_script_redraws_committed_figures(script, runs, tmp_path):
    import_module(f"plots.{script}").draw(studio.Studio(runs, tmp_path, draft=True))
    drawn = {path.name for path in tmp_path.iterdir()}
    assert drawn
    assert drawn <= {path.name for path in (studio.PLOTS / "figures").iterdir()}


def test_the_reliability_table_has_worlds_and_mazes(runs, tmp_path, capsys):
    import_module("plots.reliability").draw(studio.Studio(runs, tmp_path, draft=True))
    rows = {line.split(" | ")[0].removeprefix("| ") for line in capsys.readouterr().out.splitlines()}
    assert rows >= {"office", "aliased-maze, slip 0"}


def test_the_authors_table_counts_no_run_that_was_cut_short(runs, tmp_path, capsys):
    import_module("plots.authors").draw(studio.Studio(runs, tmp_path, draft=True))
    assert "or more | 0 of 2 | 0 of 2 |" in capsys.readouterr().out


def test_a_table_replaces_only_its_part_of_a_page(runs, tmp_path, monkeypatch):
    mark, page = "<!-- catalogue -->", tmp_path / "results.md"
    page.write_text(f"before\n{mark}\nstale\n{mark}\nafter\n", encoding="utf-8")
    monkeypatch.setattr(studio, "PAGES", [page])
    import_module("plots.catalogue").draw(studio.Studio(runs, draft=True))
    before, table, after = page.read_text(encoding="utf-8").split(mark)
    assert (before, after) == ("before\n", "\nafter\n")
    assert "stale" not in table and f"| {next(iter(catalogue()))} |" in table


def test_window_is_tuned_on_other_seeds_and_then_run_as_a_reference(tmp_path, monkeypatch):
    task = load_suite("core").tasks[0]
    monkeypatch.setattr(tune_window, "WINDOWS", (1, 6, 31))  # too short, enough, and too long to hold
    monkeypatch.setattr(tune_window, "GRID", {"alpha": [0.1]})
    best = tune_window.tune(task, tmp_path / "tuning", workers=1)
    assert best == {"window": 6, "alpha": 0.1}
    assert load_results(tmp_path / "tuning").column("seed").max() < FIRST_SEED

    monkeypatch.setattr("fastqa.experiments.suite.references.REFERENCES", tmp_path)
    options = ["--suite", "paper", "--seeds", "1", "--runs", str(tmp_path / "runs"), "--workers", "1"]
    references.main(["run", "tuned-window", *options], standalone_mode=False)
    stored = read_reference(tmp_path / "paper" / "window-tuned.json.gz")
    for spec, settings in json.loads(references.WINDOW_SETTINGS.read_text(encoding="utf-8"))["paper"].items():
        assert stored.runs[spec].settings.items() >= settings.items()
