"""fastqa against its peers as a user meets them: from file to file, and from Python lists.

python -m asv_bench.peers_interfaces --jar alergia.jar
"""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from aalpy import learning_algs

import fastqa
from fastqa.aalpy import run_Alergia
from fastqa.core.traces import Traces

EPS = 0.05
LENGTHS = (10, 50)

Learner = Callable[[], Any]


def random_traces(env: str, steps: int, seed: int) -> Traces:
    traces: Traces = fastqa.sample(
        fastqa.load_env(env), round(steps / statistics.mean(LENGTHS)), LENGTHS, seed
    )
    return traces


def race(ours: Learner, theirs: Learner, repeats: int) -> tuple[float, float]:
    """The median seconds of each. They take turns, after one run of ours that fills the kernel cache."""
    ours()
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(repeats):
        for learner, times in zip((ours, theirs), seconds, strict=True):
            gc.collect()
            began = time.perf_counter()
            learner()
            times.append(time.perf_counter() - began)
    return statistics.median(seconds[0]), statistics.median(seconds[1])


def report(title: str, peer: str, seconds: tuple[float, float], states: list[int]) -> None:
    click.echo(
        f"{title}: fastqa {seconds[0]:.3f} s ({states[0]} states), "
        f"{peer} {seconds[1]:.1f} s ({states[1]} states), {seconds[1] / seconds[0]:.1f} times"
    )


def from_lists(traces: Traces, repeats: int) -> None:
    """Both get AALpy's lists and return AALpy's objects. No two steps share a tuple, as after parsing."""
    data = [[first, *((action, seen) for action, seen in steps)] for first, *steps in traces]
    states = {}

    def learner(run: Any) -> Learner:
        return lambda: states.update({run: run(data, "mdp", EPS).size})

    seconds = race(learner(run_Alergia), learner(learning_algs.run_Alergia), repeats)
    report(f"From lists, {traces.n_steps:,} steps", "AALpy", seconds, list(states.values()))


def file_to_file(traces: Traces, jar: Path, heap: str, repeats: int) -> None:
    """Whole processes with the same flags: start-up, reading, learning and saving."""
    with tempfile.TemporaryDirectory() as folder:
        log, models = Path(folder, "log.txt"), [Path(folder, "ours"), Path(folder, "theirs")]
        fastqa.write_traces(traces, log)
        lines = log.read_bytes()
        log.write_bytes(lines.partition(b"\n")[2] if lines.startswith(b"#fastqa") else lines)

        def learner(program: list[str], model: Path) -> Learner:
            flags = ["-input", str(log), "-type", "mdp", "-eps", str(EPS), "-save", str(model)]
            return lambda: subprocess.run([*program, *flags], check=True, stdout=subprocess.DEVNULL)

        ours = learner([sys.executable, "-m", "fastqa", "learn"], models[0])
        seconds = race(ours, learner(["java", f"-Xmx{heap}", "-jar", str(jar)], models[1]), repeats)
        states = [fastqa.load_model(model.with_suffix(".dot")).n_states for model in models]
    report(f"File to file, {traces.n_steps:,} steps", "jAlergia", seconds, states)


@click.command(help=__doc__)
@click.option("--jar", type=click.Path(exists=True, path_type=Path), help="jAlergia; left out without it.")
@click.option("--env", default="random-mdp", show_default=True, help="The source of the traces.")
@click.option("--list-steps", default=1_000_000, show_default=True, help="0 leaves AALpy out.")
@click.option("--file-steps", default=5_000_000, show_default=True)
@click.option("--heap", default="12g", show_default=True, help="Java's heap.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(
    jar: Path | None, env: str, list_steps: int, file_steps: int, heap: str, repeats: int, seed: int
) -> None:
    if jar:
        file_to_file(random_traces(env, file_steps, seed), jar, heap, repeats)
    if list_steps:
        from_lists(random_traces(env, list_steps, seed), repeats)


if __name__ == "__main__":
    main()
