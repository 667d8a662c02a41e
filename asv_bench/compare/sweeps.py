"""The speed-up of a default sweep on two workers over one: `python -m asv_bench.compare.sweeps`.

Starting a process is a fixed cost, so one sweep is sized to 3 s on one worker, and one to 12 s. A notebook's
first sweep starts its process, and the next finds it waiting. The command's times include loading fastqa.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from fastqa.experiments.sweeping import sweep
from fastqa.experiments.sweeps.pool import take_spare

CASES = [("qa", "office", 100_000, 3.0), ("qa-plus", "confusing-office", 25_000, 12.0)]
TURNS = 5  # each time is their median
HEADER = ("runs", "a run", "count", "notebook, first", "notebook, next", "command", "command, 1 worker")


def seconds_of(work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def measure(agent: str, env: str, steps: int, seconds: float, folder: str) -> list[str]:
    def in_python(workers: int) -> float:
        return seconds_of(sweep, spec, mkdtemp(dir=folder), workers=workers)

    def as_command(workers: int) -> float:
        (path := Path(folder, "spec.toml")).write_text("\n".join(f"{k} = {v!r}" for k, v in spec.items()))
        options = ["--out", mkdtemp(dir=folder), "--workers", str(workers)]
        command = [sys.executable, "-m", "fastqa", "sweep", str(path), *options]
        return seconds_of(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)

    spec: dict[str, Any] = {"envs": env, "agents": agent, "steps": steps, "seeds": 10}
    trials = [sweep(spec, mkdtemp(dir=folder), workers=1) for _ in range(2)]  # the first may compile
    spec["seeds"] = count = round(seconds / trials[-1].results().column("seconds").mean())
    turns = []
    for _ in range(TURNS):
        take_spare(0)
        turns.append((in_python(1), in_python(2), in_python(2), as_command(1), as_command(2)))
    alone, first, later, command, shared = map(median, zip(*turns, strict=True))
    ratios = [f"{ratio:.2f}" for ratio in (alone / first, alone / later, command / shared)]
    runs = f"{agent} on {env}, {steps:,} steps"
    return [runs, f"{1000 * alone / count:.0f} ms", f"{count:,}", *ratios, f"{command:.1f} s"]


def main() -> None:
    print(*HEADER, sep=" | ")
    with TemporaryDirectory() as folder:
        for case in CASES:
            print(*measure(*case, folder), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
