"""What holds for every command."""

import os
import signal
import subprocess
import sys

import pytest

from fastqa.cli.main import COMMANDS

# A command that writes a draft, and then waits where Python's handlers run, or where they do not.
WAITING = """
import hashlib, sys, threading, time, click
from fastqa.cli import main
from fastqa.core.files import atomic_path

@click.command()
def cli():
    with atomic_path("out") as draft:
        draft.touch()
        print("ready", flush=True)
        {}

main.cli = cli
main.main()
"""
IN_PYTHON, IN_C = "time.sleep(100)", "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**30)"


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(
    ("wait", "number", "message"),
    [
        (IN_PYTHON, signal.SIGINT, "interrupted"),
        (IN_PYTHON, signal.SIGTERM, "terminated"),
        (
            f"threading.Timer(0.2, print, ['busy'], dict(flush=True)).start(); {IN_C}",
            signal.SIGINT,
            "interrupted",
        ),
    ],
    ids=["ctrl-c", "sigterm", "ctrl-c in compiled code"],
)
def test_a_signal_ends_a_command_with_one_line_and_no_draft(wait, number, message, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WAITING.format(wait)],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            for _ in range(1 if wait == IN_PYTHON else 2):
                process.stdout.readline()
            assert list(tmp_path.iterdir())
            process.send_signal(number)
            error = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert (process.returncode, error.strip()) == (128 + number, f"fastqa: {message}")
    assert not list(tmp_path.iterdir())


def test_a_label_that_standard_output_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "log.txt").write_text("待機,硬貨,茶\n" * 5, encoding="utf-8")
    command = [sys.executable, "-m", "fastqa", "learn", "log.txt", "-o", "model.dot"]
    out = subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "茶".encode("ascii", "backslashreplace") in out
    assert "茶" in (tmp_path / "model.dot").read_text(encoding="utf-8")


def test_a_full_disk_gives_one_line_with_the_path(cli, tmp_path, full_disk):
    with full_disk(5000):
        finished = cli("sample", "office", "--episodes", 500, "-o", tmp_path / "log.txt")
    assert finished.error == f"fastqa: {tmp_path / 'log.txt'}: File too large"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert f"Usage: fastqa {command}" in cli(command, "--help").out


def test_a_warm_command_imports_neither_blas_nor_the_compilers_library():
    command = [sys.executable, "-X", "importtime", "-m", "fastqa", "train", "office", "--steps", "1000"]
    _, warm = (subprocess.run(command, check=True, capture_output=True, text=True).stderr for _ in range(2))
    assert "numba.core" in warm and "scipy.linalg" not in warm and "numba.np.arraymath" not in warm
