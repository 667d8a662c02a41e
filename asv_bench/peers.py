"""fastqa's learners beside AALpy's and jAlergia's, on the same traces.

python asv_bench/peers.py ioalergia --jar alergia.jar
python asv_bench/peers.py evidence
python asv_bench/peers.py quality model.dot
"""

import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

import fastqa
from fastqa.core.arrays import row_of_entries
from fastqa.core.pomdp import Pomdp
from fastqa.core.traces import Traces
from fastqa.interop.aalpy import from_aalpy
from fastqa.models.model import Model

EPS = 0.05
UNSEEN = 0.001
TEST_TRACES = 2000
REPEATS = 15


@click.group(help=__doc__.splitlines()[0])
def main() -> None:
    pass


@main.command()
@click.argument("envs", nargs=-1)
@click.option("--steps", default=1_000_000, show_default=True)
@click.option(
    "--jar", type=click.Path(exists=True, dir_okay=False, resolve_path=True), help="jAlergia's jar."
)
@click.option("--seed", default=0, show_default=True)
def ioalergia(envs: tuple[str, ...], steps: int, jar: str | None, seed: int) -> None:
    """Time IoAlergia on random traces of ENVS (default: random-mdp), already in each program's memory."""
    from aalpy.learning_algs import run_Alergia

    for name in envs or ["random-mdp"]:
        traces = _without_rewards(fastqa.sample(fastqa.load_env(name), steps // 30, (10, 50), seed))
        ours, model = _median_time(fastqa.learn, traces, eps=EPS)
        print(f"{Path(name).name}, {traces.n_steps:,} steps")
        print(f"  fastqa   {ours:9.4f} s {model.n_states:6} states")
        seconds, automaton = _time(run_Alergia, list(traces), "mdp", EPS)
        same = "same model" if fastqa.isomorphic(model, from_aalpy(automaton)) else "OTHER MODEL"
        print(f"  AALpy    {seconds:9.4f} s {automaton.size:6} states {seconds / ours:7,.0f} times, {same}")
        if jar:
            seconds, n_states = _jalergia(jar, traces)
            print(f"  jAlergia {seconds:9.4f} s {n_states:6} states {seconds / ours:7,.0f} times")


@main.command()
@click.option("--models", default=5, show_default=True, help="How many random 40-state MDPs.")
@click.option("--traces", "n_traces", default=1500, show_default=True)
@click.option("--seed", default=0, show_default=True, help="The first MDP's.")
def evidence(models: int, n_traces: int, seed: int) -> None:
    """Score and time the evidence learner and AALpy's state merging on merged counts, with EDSM."""
    from aalpy.learning_algs.general_passive.GsmAlgorithms import run_Alergia_GSM

    print(f"{'':6}{'excess log-loss':>20}{'states':>16}{'seconds':>20}")
    print(f"{'seed':6}{'fastqa':>10}{'AALpy':>10}{'fastqa':>8}{'AALpy':>8}{'fastqa':>10}{'AALpy':>10}")
    totals = np.zeros(4)
    for number in range(seed, seed + models):
        env = fastqa.load_env("random-mdp", states=40, actions=3, labels=5, successors=3, seed=number)
        traces = _without_rewards(fastqa.sample(env, n_traces, (10, 30), 2 * number))
        fresh = fastqa.sample(env, TEST_TRACES, (10, 30), 2 * number + 1)
        our_time, ours = _median_time(fastqa.learn, traces)
        merged_counts = {"compat_on_pta_trans": False, "compat_on_pta_count": False}
        their_time, automaton = _time(run_Alergia_GSM, list(traces), "mdp", EPS, edsm=True, **merged_counts)
        theirs, least = from_aalpy(automaton), _true_log_loss(env, fresh)
        our_loss, their_loss = (model.log_loss(fresh, UNSEEN) - least for model in (ours, theirs))
        totals += our_loss, their_loss, our_time, their_time
        sizes = f"{ours.n_states:8}{theirs.n_states:8}"
        print(f"{number:<6}{our_loss:10.4f}{their_loss:10.4f}{sizes}{our_time:10.4f}{their_time:10.2f}")
    loss_ratio, speed_up = totals[0] / totals[1], totals[3] / totals[2]
    print(f"fastqa has {loss_ratio:.3f} of AALpy's excess loss, and is {speed_up:,.0f} times as fast")


@main.command()
@click.argument("envs", nargs=-1, required=True)
@click.option("--traces", "n_traces", default=10_000, show_default=True)
@click.option("--samples", default=10, show_default=True)
def quality(envs: tuple[str, ...], n_traces: int, samples: int) -> None:
    """Score both of fastqa's learners on deterministic labelled MDPs: medians, and ranges of states."""
    for name in envs:
        env = fastqa.load_env(name)
        fresh = fastqa.sample(env, TEST_TRACES, (10, 40), seed=samples)
        least = _true_log_loss(env, fresh)
        models: dict[str, list[Model]] = {"ioalergia": [], "evidence": []}
        for seed in range(samples):
            traces = _without_rewards(fastqa.sample(env, n_traces, (10, 40), seed))
            for method, learned in models.items():
                learned.append(fastqa.learn(traces, method))
        print(f"{Path(name).name}, {env.n_states} states")
        for method, learned in models.items():
            loss = statistics.median(model.log_loss(fresh, "smooth") - least for model in learned)
            sizes = sorted(model.n_states for model in learned)
            print(f"  {method:10} excess log-loss {loss:.4f}, states {' '.join(map(str, sizes))}")


def _without_rewards(traces: Traces) -> Traces:
    """What the peers can read."""
    return Traces(
        traces.type, traces.actions, traces.observations, traces.initial, traces.offsets, traces.symbols
    )


def _time(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """Processor time, which other programs disturb less. Both sides run on one thread."""
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def _median_time(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    result = function(*arguments, **options)  # compiles, or loads the cache
    return statistics.median(_time(function, *arguments, **options)[0] for _ in range(REPEATS)), result


def _jalergia(jar: str, traces: Traces) -> tuple[float, int]:
    """The seconds that jAlergia reports for building its tree and merging, and its number of states."""
    with tempfile.TemporaryDirectory() as folder:
        lines = (",".join([first, *map(",".join, steps)]) + "\n" for first, *steps in traces)
        Path(folder, "traces.txt").write_text("".join(lines), encoding="utf-8")
        options = ["-input", "traces.txt", "-type", "mdp", "-eps", str(EPS)]
        command = ["java", "-XX:MaxRAMPercentage=60", "-jar", jar, *options]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    seconds = sum(float(number.replace(",", ".")) for number in re.findall(r"([\d.,]+) seconds", report))
    return seconds, int(re.findall(r"learned (\d+) state", report)[0])


def _true_log_loss(env: Pomdp, traces: Traces) -> float:
    """Of the environment itself, whose observations must tell a state's successors apart."""
    tables = env.tables
    rows = row_of_entries(tables.row_start).tolist()
    outcome_of = {(row, env.observations[tables.observation[at]]): at for at, row in enumerate(rows)}
    if len(outcome_of) < len(rows):
        raise click.ClickException(f"{env.name} is not a deterministic labelled MDP")
    outcomes = []
    for first, *steps in traces:
        outcomes.append(outcome_of[env.n_states * env.n_actions, first])
        for action, observation in steps:
            row = tables.next_state[outcomes[-1]] * env.n_actions + env.actions.index(action)
            outcomes.append(outcome_of[row, observation])
    return float(-np.log(tables.probability[outcomes]).sum() / traces.n_steps)


if __name__ == "__main__":
    main()
