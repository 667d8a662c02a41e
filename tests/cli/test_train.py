import json
import signal
import subprocess
import sys

import pytest

import fastqa


def test_train_then_evaluate(cli, tmp_path):
    options = ["--agent", "qa", "--steps", "2e4", "--freeze-after", "none", "--linear-epsilon", "--seed", 4]
    trained = json.loads(cli("train", "gravity", *options, "--out", tmp_path, "--json").out)
    expected = fastqa.train("gravity", "qa", steps=20_000, freeze_after=None, linear_epsilon=True, seed=4)
    assert trained == expected.summary()
    assert fastqa.load_run(tmp_path).settings == expected.settings
    assert json.loads(cli("evaluate", tmp_path, "--json").out) == pytest.approx(trained)


def test_a_gymnasium_run_is_scored_again_on_an_environment_that_is_named(cli, tmp_path):
    trained = cli("train", "FrozenLake-v1", "--agent", "q", "--steps", 500, "--out", tmp_path)
    assert "value error" in trained.out
    assert "--env FrozenLake-v1" in cli("evaluate", tmp_path).error
    shown = json.loads(cli("evaluate", tmp_path, "--env", "FrozenLake-v1", "--episodes", 9, "--json").out)
    assert not shown["exact"] and shown["length"] * 9 == pytest.approx(round(shown["length"] * 9))


def test_precompiling_uses_the_argument_types_of_training():
    """With others, its work would be wasted."""
    script = """
from fastqa import train
from fastqa.agents import actors, q_actor, updates
from fastqa.agents.qa_plus import planning
from fastqa.experiments.precompiling import compile_learning, compile_playing
from fastqa.learners.evidence import merging
kernels = updates._replay, q_actor.QActor.loops[0], actors._LOOPS[0], planning._count, merging._merge
compile_learning(), compile_playing()
print(*(len(kernel.signatures) for kernel in kernels))
train("tiger", steps=2000)
print(*(len(kernel.signatures) for kernel in kernels))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1"] * 10


def test_help_lists_every_agents_settings(cli):
    assert all(flag in cli("train", "--help").out for flag in ("--window", "--curiosity", "--no-planning"))


def test_the_summary_shows_the_gap(cli):
    lines = cli("train", "office", "--agent", "oracle", "--steps", 100_000).out.splitlines()
    shown = {line[:19].strip(): float(line[19:]) for line in lines[1:]}
    assert lines[0].startswith("oracle on office, seed 0: 100,000 steps")
    assert shown["gap"] == pytest.approx(shown["optimum"] - shown["value"], abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "did you mean 'train'"),
        (["train", "ofice"], "did you mean 'office'"),
        (["train", "office", "--agent", "windw"], "did you mean 'window'"),
        (["train", "office", "--alpha", "2"], "alpha must be"),
        (["train", "office", "--alpah", "0.1"], "--alpha"),
        (["train", "office", "--steps", "many"], "steps must be a whole number"),
        (["train", "office", "--out", __file__], "not a folder"),
        (["train", "office", "--agent", "q", "--steps", "1e12", "--out", f"{__file__}/run"], "cannot write"),
        (["train", "office", "--curiosity", "1"], "a setting of qa, not of qa-plus"),
        (["train", "office", "--agent", "absent:Mine"], "no module 'absent'"),
        (["evaluate", "nowhere"], "no saved run"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    assert message in cli(*arguments).error


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_ends_a_run_that_would_take_hours(tmp_path):
    script = (
        "import fastqa; from fastqa.cli.main import main;"
        "fastqa.train('office', 'q', steps=9); print(flush=True);"
        "main(['train', 'office', '--agent', 'q', '--steps', '1e12', '--out', 'run'])"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].strip() == "fastqa: interrupted"
        finally:
            process.kill()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])
