import csv
import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from fastqa import InputError, train
from fastqa.envs.suites import SUITES, load_suite
from fastqa.experiments.suite import references
from fastqa.experiments.suite.entries import CURVE_POINTS, Entry, TaskRuns
from fastqa.experiments.suite.report import FILES, Report
from fastqa.experiments.suite.running import Benchmark, bench
from fastqa.stats import iqm, load_results
from plots import references as regeneration

NAME = r"=$\oops{$ <b>|_"
SUITE = """
tasks = [
    { spec = "t-maze:length=2", dial = "length", tag = "near", steps = 900, random = -1.0, optimum = 4.0 },
    { spec = "t-maze:length=3", dial = "length", tag = "near", steps = 900, random = -1.0, optimum = 4.0 },
    { spec = "office", tag = "far", steps = 3000, random = -8.75, optimum = 9.0, upper = 9.5 },
]
"""


class Forward:
    def __init__(self, *, action: int = 0, fails_on=()):
        self.action, self.fails_on = action, fails_on

    def train(self, env, seed):
        if seed in self.fails_on:
            raise RuntimeError("no luck")

    def policy(self):
        return self

    def reset(self, observation):
        return self.action

    step = reset


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(SUITE)


@pytest.fixture
def without_files(monkeypatch):
    """Drawing takes most of the time of a small benchmark."""
    monkeypatch.setattr(Report, "save", lambda *_: None)


def entry(name, scores, agent="q", n_seeds=10, is_reference=True):
    """Every seed has the same score. None leaves a task out."""
    runs = {}
    for task, score in zip(load_suite("small.toml").tasks, scores, strict=True):
        if score is not None:
            values = np.full((n_seeds, CURVE_POINTS), task.random + score * (task.optimum - task.random))
            runs[task.spec] = TaskRuns("", task.steps, {}, values)
    return Entry(name, agent, "0", runs, is_reference)


def test_the_command_scores_runs_as_train_does_and_writes_every_format(cli, tmp_path):
    agents = ["q", "window:window=3,name=long"]
    finished = cli("bench", *agents, "--suite", "small.toml", "--seeds", 2, "--json")
    found = {agent["name"]: agent for agent in json.loads(finished.out)["agents"]}
    runs = [
        train("office", "window", window=3, steps=3000, seed=seed, curve_points=10) for seed in (1000, 1001)
    ]
    assert found["long"]["scores"]["office"] == [round((run.score.value + 8.75) / 17.75, 4) for run in runs]
    assert found["q"]["score"] == {
        "value": iqm(np.ravel([*found["q"]["scores"].values()])),
        "low": None,
        "high": None,
    }
    folder = tmp_path / "runs" / "bench-small"
    figures = {"scores.pdf", "profiles.pdf", "tags.pdf", "difficulty.pdf"}
    assert {path.name for path in (folder / "report").glob("[!.]*")} == {*FILES.values(), *figures}
    assert "too few" in (folder / "report" / "leaderboard.md").read_text(encoding="utf-8")
    office = load_results(folder).where(env="office", variant="long")
    assert office.column("score") == pytest.approx(found["long"]["scores"]["office"], abs=1e-4)


@pytest.mark.usefixtures("without_files")
def test_the_area_is_the_mean_score_over_the_budget():
    report = bench("window", "small.toml", seeds=1, tasks="far")
    curve = train("office", "window", steps=3000, seed=1000, curve_points=10).curve
    values = [next(point.value for point in curve if point.steps >= mark) for mark in range(300, 3001, 300)]
    assert len(set(values)) > 1
    assert report["window"].area.value == pytest.approx((np.mean(values) + 8.75) / 17.75, abs=1e-4)


@pytest.mark.usefixtures("without_files")
def test_a_second_call_resumes_and_shows_only_what_it_names(cli):
    options = ["--suite", "small.toml", "--task", "t-maze", "--out", "kept", "--brief"]
    assert "4 new runs" in cli("bench", "q", "--seeds", 2, *options).err
    assert "2 new runs, and 4 already" in cli("bench", "q", "--seeds", 3, *options).err
    title, _, row, *_ = cli("bench", "q:alpha=0.5", "--seeds", 1, *options).out.splitlines()
    assert "2 of its 3 tasks" in title
    assert (row.split()[0], row.split()[-1]) == ("q:alpha=0.5", "1")


@pytest.mark.usefixtures("without_files")
def test_a_class_runs_with_its_settings_and_a_failed_run_scores_0(cli):
    report = bench(
        [Forward, {"agent": Forward, "fails_on": [7, 1001], "name": "failing"}],
        "small.toml",
        seeds=2,
        tasks="far",
        workers=1,
    )
    fine, failing = sorted(report.standings, key=lambda each: each.failed)
    assert (fine.name, failing.name, failing.failed) == ("Forward", "failing", 1)
    assert failing.scores.tolist() == [[fine.scores[0, 0], 0]] != fine.scores.tolist()
    assert "failed scores 0" in str(report)
    with pytest.raises(InputError, match=r"every run failed.*no luck"):
        bench({"agent": Forward, "fails_on": [1000]}, "small.toml", seeds=1, workers=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["qa-pluss"], "did you mean 'qa-plus'"),
        (["q", "--task", "ofice"], "did you mean 'office'"),
        (["q:steps=100000"], "fixed by the suite"),
        (["q", "--seeds", 0], "seeds must be"),
        (["q:name=a", "window:name=a"], "are called a"),
        (["q", "--out", "small.toml/runs"], "cannot write here"),
        ([], "has no references"),
    ],
)
def test_bad_input_is_refused_before_any_run(cli, tmp_path, arguments, cause):
    assert cause in cli("bench", "--suite", "small.toml", *arguments).error
    assert not list(tmp_path.rglob("runs.parquet"))


def test_agents_are_compared_only_on_tasks_that_both_ran():
    entries = [
        entry("mine", [0.5, 0.5, 1.0], is_reference=False),
        entry("rival", [0.9, 0.5, 0.1]),
        entry("slow", [0.8, None, None], n_seeds=3),
        entry("seer", [2, 2, 2], agent="oracle"),
    ]
    report = Report(load_suite("small.toml"), entries)
    assert [each.name for each in report.complete] == ["mine", "rival", "seer"]
    ranking = [(each.name, round(each.score.value, 9)) for each in report.partial[0]]
    assert ranking == [("rival", 0.9), ("slow", 0.8), ("mine", 0.5), ("seer", 2)]
    assert [(each.over, each.tasks, each.probability.value) for each in report.improvements] == [
        ("rival", 3, 0.5),
        ("slow", 1, 0),
    ]
    lines = report.render("markdown").splitlines()
    assert "**Only the 1 of 3 tasks that slow ran**" in lines
    assert "| office † | 3,000 | **1.00** | 0.10 | 2.00 |  |" in lines
    assert [line for line in lines if line.startswith("| mine | t-maze")] == [
        "| mine | t-maze:length=2 | rival | 0.50 | 0.90 |"
    ]


def test_names_stay_text_in_every_format():
    suite = replace(load_suite("small.toml"), name=NAME, about=NAME)
    report = Report(suite, [entry(NAME, [0.5, 0.5, 1.0], is_reference=False), entry("rival", [0, 0, 0])])
    assert NAME in report.render() and json.loads(report.render("json"))["agents"][0]["name"] == NAME
    for format in ("markdown", "latex"):
        assert "oops" in report.render(format) and not re.search(
            r"[^\\]\\oops|[^\\]<b", report.render(format)
        )
    rows = list(csv.DictReader(report.render("csv").splitlines()))
    assert {row["agent"] for row in rows} == {f"'{NAME}", "rival"}
    assert {row["of"] for row in rows if row["note"] == "best known"} == {"office"}
    page = report.render("html")
    assert "<b>" not in page and "<script" not in page
    pictures = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(pictures) == 4
    for picture in pictures:
        assert (
            r"=$\oops{$ &lt;b&gt;|_" in b64decode(picture.removeprefix("data:image/svg+xml;base64,")).decode()
        )


@pytest.mark.usefixtures("without_files")
def test_a_reference_holds_its_runs_until_the_task_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "REFERENCES", tmp_path / "references")
    fresh = bench("q", "paper", seeds=3, tasks="office", out="done")["q"]
    adopted = CliRunner().invoke(
        regeneration.main, ["adopt", "done", "q", "--name", "Old Q", "--suite", "paper"]
    )
    assert adopted.exit_code == 0, adopted.output
    stored = bench(suite="paper")["Old Q"]
    assert (stored.scores.tolist(), stored.area.value) == (fresh.scores.tolist(), fresh.area.value)
    benchmark = Benchmark("paper", "office")
    (task,) = benchmark.suite.tasks
    assert references.load_references(benchmark.suite, {"office": "other tables"}) == []
    assert (
        references.load_references(
            replace(benchmark.suite, tasks=(replace(task, steps=1),)), benchmark.hashes
        )
        == []
    )


@pytest.mark.parametrize("name", SUITES)
def test_the_shipped_references_are_current(name):
    """If this fails after a change to a suite, see "Regenerating the references" in docs/suite.md."""
    report = bench(suite=name)
    for path in (references.REFERENCES / name).iterdir():
        stored = references.read_reference(path)
        assert len(report[stored.name].tasks) == len(stored.runs), path
    assert {each.entry.agent for each in report.complete} >= {"q", "window", "qa", "oracle", "qa-plus"}
    if name == "core":
        assert max(estimate.value for estimate in report["q"].by_task.values()) < 0.7
    if name == "hard":
        assert max(estimate.value for each in report.rivals for estimate in each.by_task.values()) < 0.7


@pytest.mark.usefixtures("without_files")
@pytest.mark.parametrize("agent", ["q", "window", "qa", "oracle", "qa-plus"])
def test_an_agent_still_makes_the_runs_of_its_reference(agent):
    """Another processor may round a near tie the other way, on a task or two; for `belief`, on any."""
    stored = references.read_reference(references.REFERENCES / "core" / f"{agent}.json.gz").runs
    fresh = bench(agent, "core", seeds=1, workers=1)[agent].entry
    same = [np.allclose(fresh.runs[spec].values[0], runs.values[0]) for spec, runs in stored.items()]
    assert not fresh.is_reference and sum(same) >= len(same) - 2
