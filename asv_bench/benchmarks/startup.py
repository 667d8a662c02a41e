"""Whole processes, with the kernel cache full and empty."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import fastqa

from .harness import WallBenchmark

TRAIN = ["-m", "fastqa", "train", "office", "--steps", "10000"]
COMMANDS = {
    "import numba": ["-c", "import numba"],  # the floor under any command that runs a kernel
    "help": ["-m", "fastqa", "--help"],
    "train": TRAIN,
    "learn": ["-m", "fastqa", "learn", "{folder}/log.txt", "--eps", "0.05", "-o", "{folder}/model.dot"],
}


def run_python(arguments: list[str], **variables: str) -> str:
    """What a fresh interpreter prints, on both streams. It imports this very fastqa, installed or not."""
    variables["PYTHONPATH"] = str(Path(fastqa.__file__).parents[1])
    return subprocess.check_output(
        [sys.executable, *arguments], env=os.environ | variables, stderr=subprocess.STDOUT, text=True
    )


class Warm(WallBenchmark):
    params, param_names = list(COMMANDS), ("command",)

    def prepare(self, _: str) -> None:
        (self.folder / "log.txt").write_text("idle,coin,beep,button,tea\n" * 100)

    def time_command(self, command: str) -> str:
        return run_python([argument.format(folder=self.folder) for argument in COMMANDS[command]])


class Cold(WallBenchmark):
    """The first `fastqa train office --steps 10000` after installing."""

    repeat, rounds, min_run_count = (1, 1, 0), 1, 1

    def prepare(self) -> None:
        """Each call makes its own empty cache."""

    def warm_up(self, *parameters: Any) -> None:
        """Compiling is what is timed."""

    def time_first_run(self) -> str:
        return run_python(TRAIN, NUMBA_CACHE_DIR=mkdtemp(dir=self.folder))
