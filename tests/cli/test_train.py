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
