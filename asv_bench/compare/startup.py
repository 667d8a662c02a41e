"""What the first run of each command spends on compiling, and a warm `train` beside `import numba`.

python -m asv_bench.compare.startup [--warm-only]
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

TRAIN = "-m fastqa train office --steps 10000"
# They share one cache, so each compiles only what those above it have not.
FIRST_RUNS = (TRAIN, "-m fastqa solve 4x3", "-m fastqa train tiger --agent belief --steps 2000")
ALONE = {
    "fastqa solve 4x3": FIRST_RUNS[1].split(),
    "fastqa.train in Python": ["-c", "import fastqa; fastqa.train('office', steps=10_000)"],
}
WARM_TURNS = 7


def seconds_of(arguments: list[str], **variables: str) -> tuple[float, float]:
    """The wall time and the processor time (none on Windows) of a fresh interpreter."""
    variables |= {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONDONTWRITEBYTECODE": "",
    }  # as if installed
    started, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - before


def show(title: str, wall: float, processor: float, unit: str = "s") -> None:
    print(f"{title:72}{wall:7.2f} {unit:5}{processor:7.2f} {unit}", flush=True)


def first_runs() -> None:
    with TemporaryDirectory() as shared:
        for command in FIRST_RUNS:
            show(f"first {command[3:]}", *seconds_of(command.split(), NUMBA_CACHE_DIR=shared))
    for title, arguments in ALONE.items():
        with TemporaryDirectory() as empty:
            show(f"first {title}, alone", *seconds_of(arguments, NUMBA_CACHE_DIR=empty))


def warm_runs() -> None:
    turns = [(seconds_of(["-c", "import numba"]), seconds_of(TRAIN.split())) for _ in range(WARM_TURNS + 1)]
    floor, train = (
        [statistics.median(clock) for clock in zip(*times, strict=True)]
        for times in zip(*turns[1:], strict=True)
    )
    show("import numba", floor[0], floor[1])
    show(f"warm {TRAIN[3:]}", train[0], train[1])
    show("the second over the first", train[0] / floor[0], train[1] / max(floor[1], 1e-9), "times")


@click.command(help=__doc__.splitlines()[0])
@click.option("--warm-only", is_flag=True, help="Leave out the first runs, which take about a minute.")
def main(warm_only: bool) -> None:
    print(f"{'':72}{'wall':>7}{'processor':>15}")
    warm_runs()
    if not warm_only:
        first_runs()


if __name__ == "__main__":
    main()
