import subprocess
import sys
import time

import pyarrow.parquet as pq

from fastqa.experiments.sweeps.store import RUNS_FILE, read_saved

MIXED = {
    "envs": ["office", "tiger", {"name": "t-maze", "length": [2, 4]}],
    "agents": ["qa-plus", "qa", "window"],
    "seeds": 3,
    "steps": 2_000,
    "curve_points": 4,
    "grid": {"window": [1, 2]},
}
# Long enough to be interrupted: a few seconds.
LONG = {"envs": ["office"], "agents": ["q"], "seeds": 400, "steps": 100_000, "curve_points": 2}


def stored(folder):
    """Both files' rows, in a fixed order and without the timings."""
    runs = pq.read_table(folder / "runs.parquet").drop_columns("seconds").sort_by("id")
    curves = pq.read_table(folder / "curves.parquet").sort_by([("id", "ascending"), ("steps", "ascending")])
    return runs.to_pylist(), curves.to_pylist()


def saved_ids(folder):
    return read_saved(folder, RUNS_FILE)["id"].to_pylist()


def write_spec(path, spec):
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in spec.items()))
    return path


def start_sweep(spec, folder, *options, **keywords):
    command = [sys.executable, "-m", "fastqa", "sweep", str(spec), "--out", str(folder), *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keywords)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
